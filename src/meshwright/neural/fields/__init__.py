"""Neural fields that are fitted to photos. See docs/fields.md."""

from meshwright.neural.fields.field import Field, open_field
from meshwright.neural.fields.fitting import fit_field

__all__ = ["Field", "fit_field", "open_field"]
