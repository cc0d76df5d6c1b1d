//! Types, values, marks, unknowns, conversion, JSON and msgpack.
