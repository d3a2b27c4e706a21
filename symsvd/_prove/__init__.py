"""The search for certificates and for counterexamples. Nothing found here counts until it is confirmed."""
