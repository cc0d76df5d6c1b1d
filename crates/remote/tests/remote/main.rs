mod faults;
mod memory;
mod objects;
