// Draws the model that preview.py packed into #preview. Z is up, and the subject is in the unit ball.
"use strict";

const VERTEX = `#version 300 es
uniform mat3 turn;
uniform vec3 eye;
uniform vec2 focal;
uniform float steps, reach, dot_size;
in vec3 position, colour;
in vec2 uv;
in float level;
out vec3 place, tint;
out vec2 texel;
out float amount;
void main() {
  place = (position / steps - eye) * turn;
  tint = colour / 255.;
  texel = uv / steps;
  amount = level / 255.;
  gl_Position = vec4(place.xy * focal, -place.z - .04 * reach, -place.z);
  gl_PointSize = clamp(dot_size / -place.z, 1.5, 12.);
}`;

const FRAGMENT = `#version 300 es
precision highp float;
uniform sampler2D page;
uniform vec3 ramp[4];
uniform int source;  // 0 tint, 1 page, 2 level, 3 clay, 4 line
uniform bool lit;
in vec3 place, tint;
in vec2 texel;
in float amount;
out vec4 result;
void main() {
  float step = min(floor(3. * amount), 2.);
  vec3 graded = mix(ramp[int(step)], ramp[int(step) + 1], 3. * amount - step);
  vec3 choices[5] = vec3[](tint, texture(page, texel).rgb, graded, vec3(.9, .87, .82), vec3(1., .68, .26));
  vec3 normal = normalize(cross(dFdx(place), dFdy(place)));
  float light = .3 + .7 * max(dot(normal, vec3(-.35, .45, .82)), 0.);
  result = vec4(choices[source] * (lit ? (source == 2 ? .35 + .7 * light : light) : 1.), 1.);
}`;

// Undoes `_packed`.
async function unpacked([width, text]) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const planes = new Uint8Array(await new Response(stream).arrayBuffer());
  const n = planes.length / 4;
  const values = new Int32Array(n);
  for (let i = 0; i < n; i++) {
    const word = planes[i] | (planes[n + i] << 8) | (planes[2 * n + i] << 16) | (planes[3 * n + i] << 24);
    values[i] = ((word >>> 1) ^ -(word & 1)) + (i < width ? 0 : values[i - width]);
  }
  return values;
}

function programOf(gl) {
  const program = gl.createProgram();
  for (const [kind, text] of [[gl.VERTEX_SHADER, VERTEX], [gl.FRAGMENT_SHADER, FRAGMENT]]) {
    const shader = gl.createShader(kind);
    gl.shaderSource(shader, text);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.bindAttribLocation(program, 0, "position");
  gl.linkProgram(program);
  gl.useProgram(program);
  return program;
}

async function uploaded(gl, part) {
  const buffers = {};
  for (const [name, packed] of Object.entries(part.arrays)) {
    const values = await unpacked(packed);
    const target = name === "faces" ? gl.ELEMENT_ARRAY_BUFFER : gl.ARRAY_BUFFER;
    buffers[name] = { buffer: gl.createBuffer(), width: packed[0], rows: values.length / packed[0] };
    gl.bindBuffer(target, buffers[name].buffer);
    gl.bufferData(target, name === "faces" ? values : Float32Array.from(values), gl.STATIC_DRAW);
  }
  const image = part.page ? Object.assign(new Image(), { src: part.page }) : new ImageData(1, 1);
  await image.decode?.();
  const page = gl.createTexture();
  gl.bindTexture(gl.TEXTURE_2D, page);
  gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, image);
  // Smaller levels would mix neighbouring charts.
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR);
  return { buffers, page };
}

// Right, up and backward.
function axesOf({ azimuth, elevation }) {
  const [s, c, rise, run] = [Math.sin(azimuth), Math.cos(azimuth), Math.sin(elevation), Math.cos(elevation)];
  return [[c, s, 0], [-s * rise, c * rise, run], [s * run, -c * run, rise]];
}

function draw(gl, program, model, parts, lines, view) {
  const { canvas } = gl;
  const uniform = (name) => gl.getUniformLocation(program, name);
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const focal = Math.min(width, height) / Math.tan(model.fov / 2);
  const axes = axesOf(view);
  gl.viewport(0, 0, width, height);
  gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
  gl.uniformMatrix3fv(uniform("turn"), false, axes.flat());
  gl.uniform3fv(uniform("eye"), view.target.map((value, k) => value + view.reach * axes[2][k]));
  gl.uniform2f(uniform("focal"), focal / width, focal / height);
  gl.uniform1f(uniform("reach"), view.reach);

  for (const part of view.cameras ? [...parts, lines] : parts) {
    const { position, colour, uv, faces, [view.mode]: level } = part.buffers;
    for (const [name, found] of Object.entries({ position, colour, uv, level })) {
      const slot = gl.getAttribLocation(program, name);
      gl[found ? "enableVertexAttribArray" : "disableVertexAttribArray"](slot);
      if (!found) continue;
      gl.bindBuffer(gl.ARRAY_BUFFER, found.buffer);
      gl.vertexAttribPointer(slot, found.width, gl.FLOAT, false, 0, 0);
    }
    gl.bindTexture(gl.TEXTURE_2D, part.page);
    gl.uniform1i(uniform("source"), part === lines ? 4 : level ? 2 : view.mode === "Shaded" ? 3 : uv ? 1 : 0);
    gl.uniform1i(uniform("lit"), Boolean(faces) && view.mode !== "Colour");
    gl.uniform1f(uniform("dot_size"), Math.min(focal * 1.6 / Math.sqrt(position.rows), focal / 100));
    if (faces) {
      gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, faces.buffer);
      gl.drawElements(gl.TRIANGLES, 3 * faces.rows, gl.UNSIGNED_INT, 0);
    } else {
      gl.drawArrays(part === lines ? gl.LINES : gl.POINTS, 0, position.rows);
    }
  }
}

// One finger or the left button turns; two fingers, the right button or Shift move and zoom.
function steer(canvas, view, redraw) {
  const pointers = new Map();
  const zoom = (factor) => (view.reach = Math.min(Math.max(view.reach * factor, 0.02), 200));
  const turn = (across, down) => {
    view.azimuth -= across;
    view.elevation = Math.min(Math.max(view.elevation + down, -Math.PI / 2), Math.PI / 2);
  };
  const spread = () => {
    const [a, b] = pointers.values();
    return b ? Math.hypot(a.x - b.x, a.y - b.y) || 1 : 1;
  };
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
  canvas.onpointermove = (event) => {
    const last = pointers.get(event.pointerId);
    if (!last) return;
    const [across, down] = [event.x - last.x, event.y - last.y].map((step) => step / canvas.clientHeight);
    const before = spread();
    pointers.set(event.pointerId, event);
    if (pointers.size > 1 || event.buttons > 1 || event.shiftKey) {
      const [right, up] = axesOf(view);
      const scale = (0.73 * view.reach) / pointers.size;
      view.target = view.target.map((value, k) => value + scale * (down * up[k] - across * right[k]));
      zoom(before / spread());
    } else {
      turn(4 * across, 4 * down);
    }
    redraw();
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    zoom(Math.exp(event.deltaY / 800));
    redraw();
  };
  canvas.onkeydown = (event) => {
    const step = { ArrowLeft: [-0.2, 0], ArrowRight: [0.2, 0], ArrowUp: [0, -0.2], ArrowDown: [0, 0.2] }[event.key];
    if (!step) return;
    event.preventDefault();
    turn(...step);
    redraw();
  };
  canvas.oncontextmenu = (event) => event.preventDefault();
}

async function start(figure) {
  const canvas = figure.querySelector("canvas");
  const gl = canvas.getContext("webgl2");
  if (!gl) return; // The still picture stays.
  const model = JSON.parse(figure.querySelector("script").textContent);
  const program = programOf(gl);
  const parts = [];
  for (const part of model.parts) parts.push(await uploaded(gl, part));
  const lines = model.cameras && (await uploaded(gl, { arrays: { position: model.cameras } }));
  gl.uniform1f(gl.getUniformLocation(program, "steps"), model.steps);
  gl.uniform3fv(gl.getUniformLocation(program, "ramp"), model.ramp);
  gl.enable(gl.DEPTH_TEST);
  if (model.room) gl.enable(gl.CULL_FACE);

  const buttons = [...figure.querySelectorAll("button")];
  const narrow = (model.wide * figure.clientHeight) / figure.clientWidth;
  const near = model.reach * (narrow > 1 ? Math.min(narrow, model.wide) : 1);
  const view = { azimuth: 0, elevation: model.elevation, reach: near, target: [0, 0, 0] };
  let waiting = 0;
  const redraw = () => {
    cancelAnimationFrame(waiting);
    waiting = requestAnimationFrame(() => {
      draw(gl, program, model, parts, lines, view);
      figure.dataset.drawn = Number(figure.dataset.drawn ?? 0) + 1;
    });
  };
  const press = ({ dataset }) => {
    if (dataset.toggle) {
      view.cameras = !view.cameras;
      view.reach = view.cameras ? Math.max(view.reach, model.span / Math.sin(model.fov / 2)) : Math.min(view.reach, near);
    }
    view.mode = dataset.mode ?? view.mode;
    for (const b of buttons) b.ariaPressed = b.dataset.toggle ? Boolean(view.cameras) : b.dataset.mode === view.mode;
    for (const key of figure.querySelectorAll(".key")) key.hidden = key.dataset.key !== view.mode;
    redraw();
  };
  for (const button of buttons) button.onclick = () => press(button);
  for (const part of figure.querySelectorAll("img, canvas, nav, figcaption")) part.hidden = !part.hidden;
  steer(canvas, view, redraw);
  new ResizeObserver(redraw).observe(canvas);
  press(buttons[0]);
}

start(document.getElementById("preview"));
