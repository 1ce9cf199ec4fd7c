"""Other solvers, given the same problem files. Nothing here uses Etude's own code."""
