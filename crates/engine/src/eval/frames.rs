//! Module instances, each with a cell for every item of its module.

use std::cell::{OnceCell, RefCell};
use std::rc::{Rc, Weak};

use rustc_hash::FxHashMap;
use terrane_addr::{InstanceKey, ModuleInstance, Resource, ResourceInstance};
use terrane_config::ModuleId;
use terrane_value::{Str, Value};

use super::{Each, Expansion};
use crate::blueprint::{Blueprint, Node};

pub struct Frame {
    pub module: ModuleId,
    pub addr: ModuleInstance,
    /// What `count` and `each` mean in the arguments of the call.
    pub each: Each,
    parent: Weak<Frame>,
    cells: Box<[OnceCell<Value>]>,
    calls: RefCell<FxHashMap<ModuleId, Rc<Children>>>,
}

/// The instances of one module call, in the order of their keys.
pub struct Children {
    pub expansion: Expansion,
    pub frames: Vec<Rc<Frame>>,
}

impl Frame {
    /// An instance with nothing in it and nothing around it.
    pub fn detached(module: ModuleId, addr: ModuleInstance, cells: usize) -> Frame {
        let cells = (0..cells).map(|_| OnceCell::new()).collect();
        let (each, parent) = (Each::single(), Weak::new());
        Frame { module, addr, each, parent, cells, calls: RefCell::default() }
    }

    pub fn parent(&self) -> Option<Rc<Frame>> {
        self.parent.upgrade()
    }

    pub fn get(&self, node: &Node) -> Option<&Value> {
        self.cells.get(node.slot)?.get()
    }

    pub fn fill(&self, node: &Node, value: Value) {
        self.cells[node.slot].get_or_init(|| value);
    }

    pub fn children(&self, module: ModuleId) -> Option<Rc<Children>> {
        self.calls.borrow().get(&module).cloned()
    }

    pub fn instance(&self, resource: &Resource, key: &InstanceKey) -> ResourceInstance {
        ResourceInstance { module: self.addr.clone(), resource: resource.clone(), key: key.clone() }
    }
}

impl Children {
    pub fn find(&self, key: &InstanceKey) -> Option<&Rc<Frame>> {
        self.frames.get(self.expansion.position(key)?)
    }
}

pub struct Frames {
    by_module: RefCell<Vec<Vec<Rc<Frame>>>>,
    by_addr: RefCell<FxHashMap<ModuleInstance, Rc<Frame>>>,
}

impl Frames {
    pub fn new(blueprint: &Blueprint) -> Frames {
        let by_module = RefCell::new(vec![Vec::new(); blueprint.module_count()]);
        let frames = Frames { by_module, by_addr: RefCell::default() };
        let cells = blueprint.vertices(ModuleId::ROOT).len();
        frames.add(Frame::detached(ModuleId::ROOT, ModuleInstance::root(), cells));
        frames
    }

    pub fn root(&self) -> Rc<Frame> {
        self.by_module.borrow()[0][0].clone()
    }

    pub fn len(&self) -> usize {
        self.by_addr.borrow().len()
    }

    /// Every instance of a module, across the instances of the modules around it.
    pub fn of(&self, module: ModuleId) -> Vec<Rc<Frame>> {
        self.by_module.borrow()[module.0 as usize].clone()
    }

    pub fn find(&self, addr: &ModuleInstance) -> Option<Rc<Frame>> {
        self.by_addr.borrow().get(addr).cloned()
    }

    /// Parents come first.
    pub fn all(&self) -> Vec<Rc<Frame>> {
        self.by_module.borrow().concat()
    }

    pub fn expand(
        &self,
        parent: &Rc<Frame>,
        (name, module): (&Str, ModuleId),
        cells: usize,
        expansion: Expansion,
    ) {
        let child = |each: &Each| {
            let addr = parent.addr.child(name.clone(), each.key.clone());
            let (each, parent) = (each.clone(), Rc::downgrade(parent));
            self.add(Frame { each, parent, ..Frame::detached(module, addr, cells) })
        };
        let frames = expansion.instances.iter().map(child).collect();
        parent.calls.borrow_mut().insert(module, Rc::new(Children { expansion, frames }));
    }

    /// Leaves instances to their caller alone, so that nothing in them is evaluated.
    pub fn withdraw<'f>(&self, module: ModuleId, frames: impl Iterator<Item = &'f Rc<Frame>>) {
        let mut by_addr = self.by_addr.borrow_mut();
        if frames.filter_map(|frame| by_addr.remove(&frame.addr)).count() > 0 {
            let all = &mut self.by_module.borrow_mut()[module.0 as usize];
            all.retain(|frame| by_addr.contains_key(&frame.addr));
        }
    }

    fn add(&self, frame: Frame) -> Rc<Frame> {
        let frame = Rc::new(frame);
        self.by_module.borrow_mut()[frame.module.0 as usize].push(frame.clone());
        self.by_addr.borrow_mut().insert(frame.addr.clone(), frame.clone());
        frame
    }
}
