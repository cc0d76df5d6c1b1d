//! Human and JSON views of plans, states, progress and diagnostics.
