//! Changes, their ordering graph and the plan file.
