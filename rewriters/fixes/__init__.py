"""One module for each kind of repair. `rewriters.planning` finds them; nothing lists them."""
