"""The search for certificates. Nothing found here counts until the checker accepts it."""
