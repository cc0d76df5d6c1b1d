//! HCL native and JSON syntax, and the formatter.
