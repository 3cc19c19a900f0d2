"""Numba loops: arrays in, arrays out. They check no index, so their callers must."""
