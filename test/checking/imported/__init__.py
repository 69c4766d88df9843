"""Seeded random functions in the dialects that the importers take."""
