"""What the plugin and the package share: Python 3.8 or later, standard library only."""
