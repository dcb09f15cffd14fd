"""Fits frameworks to the emulator, as each is imported. None of it is for scripts to use."""
