"""The machine's free memory. An exported solver has no psutil, and is given another function in this one's place."""


def free_memory() -> float:
    """Ask the system how many bytes are available."""
    # Imported here to save start-up time: small problems never ask.
    import psutil

    return float(psutil.virtual_memory().available)
