"""The machine's free memory. An exported solver has no psutil, and is given another function in this one's place."""


def free_memory() -> float:
    import psutil

    return float(psutil.virtual_memory().available)
