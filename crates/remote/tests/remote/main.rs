mod faults;
mod memory;
