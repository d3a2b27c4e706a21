"""The trusted checker: exact polynomials, certificates and their JSON. Standard library only."""
