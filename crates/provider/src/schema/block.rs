//! The shape of a configuration block and of the object that it stands for.

use std::collections::BTreeMap;
use std::sync::Arc;

use terrane_value::{Path, Step, Str, Type, Value};

/// Attributes and nested blocks. Its type is derived from them when it is made, so they must not change afterwards.
#[derive(Clone, Debug)]
pub struct Block {
    pub attributes: BTreeMap<Str, Attribute>,
    pub blocks: BTreeMap<Str, NestedBlock>,
    pub description: Str,
    /// Whether the description is Markdown.
    pub markdown: bool,
    pub deprecated: bool,
    pub deprecation_message: Str,
    ty: Type,
    has_sensitive: bool,
    has_write_only: bool,
    has_computed: bool,
}

#[derive(Clone, Debug)]
pub struct Attribute {
    /// The type of the attribute's values, also when it is nested.
    pub ty: Type,
    /// What a configured value is converted to: `ty`, with the nested attributes that may be left out flagged.
    pub constraint: Type,
    pub nested: Option<NestedType>,
    pub required: bool,
    pub optional: bool,
    pub computed: bool,
    pub sensitive: bool,
    pub write_only: bool,
    pub deprecated: bool,
    pub deprecation_message: Str,
    pub description: Str,
    pub markdown: bool,
}

/// The inside of an attribute whose own attributes have flags. The block has no nested blocks.
#[derive(Clone, Debug)]
pub struct NestedType {
    pub nesting: Nesting,
    pub block: Arc<Block>,
}

#[derive(Clone, Debug)]
pub struct NestedBlock {
    pub nesting: Nesting,
    pub min_items: usize,
    /// Zero for no limit.
    pub max_items: usize,
    pub block: Arc<Block>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Nesting {
    /// One object, null when absent.
    Single,
    /// One object, with null attributes when absent.
    Group,
    List,
    Set,
    Map,
}

/// One named part of a block.
#[derive(Clone, Copy, Debug)]
pub enum Member<'a> {
    Attribute(&'a Attribute),
    Block(&'a NestedBlock),
}

impl Block {
    pub fn new(
        attributes: impl IntoIterator<Item = (Str, Attribute)>,
        blocks: impl IntoIterator<Item = (Str, NestedBlock)>,
    ) -> Self {
        let (attributes, blocks) = (BTreeMap::from_iter(attributes), BTreeMap::from_iter(blocks));
        let any = |own: fn(&Attribute) -> bool, inner: fn(&Block) -> bool| {
            attributes
                .values()
                .any(|it| own(it) || it.nested.as_ref().is_some_and(|nested| inner(&nested.block)))
                || blocks.values().any(|nested| inner(&nested.block))
        };
        let attribute_types =
            attributes.iter().map(|(name, attribute)| (name.clone(), attribute.ty.clone()));
        let block_types = blocks.iter().map(|(name, nested)| (name.clone(), nested.ty()));
        Self {
            ty: Type::object(attribute_types.chain(block_types)),
            has_sensitive: any(|attribute| attribute.sensitive, Block::has_sensitive),
            has_write_only: any(|attribute| attribute.write_only, Block::has_write_only),
            has_computed: any(|attribute| attribute.computed, Block::has_computed),
            attributes,
            blocks,
            description: Str::new(),
            markdown: false,
            deprecated: false,
            deprecation_message: Str::new(),
        }
    }

    /// A block that has only attributes.
    pub fn of<'a>(attributes: impl IntoIterator<Item = (&'a str, Attribute)>) -> Self {
        Self::new(attributes.into_iter().map(|(name, attribute)| (name.into(), attribute)), [])
    }

    /// The object type of the block's values.
    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// Whether an attribute at any depth is sensitive.
    pub fn has_sensitive(&self) -> bool {
        self.has_sensitive
    }

    /// Whether an attribute at any depth is write-only.
    pub fn has_write_only(&self) -> bool {
        self.has_write_only
    }

    /// Whether an attribute at any depth is computed.
    pub fn has_computed(&self) -> bool {
        self.has_computed
    }

    pub fn member(&self, name: &str) -> Option<Member<'_>> {
        self.attributes
            .get(name)
            .map(Member::Attribute)
            .or_else(|| self.blocks.get(name).map(Member::Block))
    }

    /// The attributes in name order, then the nested blocks in name order.
    pub fn members(&self) -> impl Iterator<Item = (&Str, Member<'_>)> {
        let attributes =
            self.attributes.iter().map(|(name, attribute)| (name, Member::Attribute(attribute)));
        attributes.chain(self.blocks.iter().map(|(name, nested)| (name, Member::Block(nested))))
    }

    /// The value of a block with nothing written in it.
    pub fn empty_value(&self) -> Value {
        Value::object(self.members().map(|(name, member)| (name.clone(), member.empty_value())))
    }

    /// The attribute that a path ends at, if it ends at one. Indices and keys on the way are passed over.
    pub fn attribute_at(&self, path: &Path) -> Option<&Attribute> {
        let mut block = self;
        for (position, step) in path.0.iter().enumerate() {
            let Step::Attribute(name) = step else { continue };
            match block.member(name)? {
                Member::Attribute(attribute) if position + 1 == path.0.len() => {
                    return Some(attribute);
                }
                member => block = member.inside()?.1,
            }
        }
        None
    }

    /// Rebuilds an object of this block, one member at a time. Null and unknown objects stay as they are.
    pub fn map_members(
        &self,
        object: &Value,
        mut change: impl FnMut(&Str, Member, &Value) -> Value,
    ) -> Value {
        object.map_children(|step, value| match &step {
            Step::Attribute(name) | Step::Key(name) => self
                .member(name)
                .map_or_else(|| value.clone(), |member| change(name, member, value)),
            Step::Index(_) | Step::Element(_) => value.clone(),
        })
    }
}

impl Default for Block {
    fn default() -> Self {
        Self::new([], [])
    }
}

impl Attribute {
    /// An attribute with no flag set.
    pub fn new(ty: Type) -> Self {
        Self {
            ty: ty.without_optional(),
            constraint: ty,
            nested: None,
            required: false,
            optional: false,
            computed: false,
            sensitive: false,
            write_only: false,
            deprecated: false,
            deprecation_message: Str::new(),
            description: Str::new(),
            markdown: false,
        }
    }

    pub fn required(ty: Type) -> Self {
        Self { required: true, ..Self::new(ty) }
    }

    pub fn optional(ty: Type) -> Self {
        Self { optional: true, ..Self::new(ty) }
    }

    pub fn computed(ty: Type) -> Self {
        Self { computed: true, ..Self::new(ty) }
    }

    /// An attribute that holds objects with the attributes of `block`, with no flag set.
    pub fn nested(nesting: Nesting, block: Block) -> Self {
        let fields = block.attributes.iter();
        let object = Type::object_with_optional(fields.map(|(name, field)| {
            (name.clone(), field.constraint.clone(), field.optional || field.computed)
        }));
        let plain = Self::new(nesting.wrap(block.ty.clone()));
        Self {
            constraint: nesting.wrap(object),
            nested: Some(NestedType { nesting, block: Arc::new(block) }),
            ..plain
        }
    }
}

impl NestedBlock {
    pub fn new(nesting: Nesting, block: Block) -> Self {
        Self { nesting, min_items: 0, max_items: 0, block: Arc::new(block) }
    }

    /// Whether the blocks may differ in type, so that they make a tuple or an object instead of a list or a map.
    pub fn is_heterogeneous(&self) -> bool {
        matches!(self.nesting, Nesting::List | Nesting::Map) && self.block.ty.has_dynamic()
    }

    /// The type of all the blocks of this name together.
    pub fn ty(&self) -> Type {
        if self.is_heterogeneous() {
            Type::Dynamic
        } else {
            self.nesting.wrap(self.block.ty.clone())
        }
    }

    /// The value when no such block is written.
    pub fn empty_value(&self) -> Value {
        let element = self.block.ty.clone();
        match self.nesting {
            Nesting::Single => Value::null(element),
            Nesting::Group => self.block.empty_value(),
            Nesting::List if self.is_heterogeneous() => Value::tuple(Vec::new()),
            Nesting::Map if self.is_heterogeneous() => Value::object([]),
            Nesting::List => Value::list(element, Vec::new()),
            Nesting::Set => Value::set(element, Vec::new()),
            Nesting::Map => Value::map(element, []),
        }
    }
}

impl Nesting {
    /// Whether the value is the object itself, not a collection of objects.
    pub fn is_single(self) -> bool {
        matches!(self, Self::Single | Self::Group)
    }

    /// The type of a value of this nesting, given that of its objects.
    pub fn wrap(self, object: Type) -> Type {
        match self {
            Self::Single | Self::Group => object,
            Self::List => Type::list(object),
            Self::Set => Type::set(object),
            Self::Map => Type::map(object),
        }
    }

    /// Rebuilds a value of this nesting, one object at a time.
    pub fn map_objects(self, value: &Value, mut change: impl FnMut(&Value) -> Value) -> Value {
        if self.is_single() {
            change(value)
        } else {
            value.map_children(|_, object| change(object))
        }
    }
}

impl<'a> Member<'a> {
    /// The objects within a nested block or a nested attribute.
    pub fn inside(self) -> Option<(Nesting, &'a Block)> {
        match self {
            Self::Attribute(attribute) => {
                attribute.nested.as_ref().map(|nested| (nested.nesting, &*nested.block))
            }
            Self::Block(nested) => Some((nested.nesting, &nested.block)),
        }
    }

    pub fn ty(self) -> Type {
        match self {
            Self::Attribute(attribute) => attribute.ty.clone(),
            Self::Block(nested) => nested.ty(),
        }
    }

    /// The value when the member is not written.
    pub fn empty_value(self) -> Value {
        match self {
            Self::Attribute(attribute) => Value::null(attribute.ty.clone()),
            Self::Block(nested) => nested.empty_value(),
        }
    }
}
