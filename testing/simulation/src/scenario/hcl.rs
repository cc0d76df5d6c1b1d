//! Writes a model as configuration files.

use std::collections::BTreeMap;

use super::{Id, Kind, Model, ROOT, Repeat, Route, Way};
use crate::Files;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flavor {
    /// For the fake cloud.
    #[default]
    Fake,
    /// With `terraform_data` alone, which any engine can run.
    BuiltIn,
}

impl Model {
    /// A block's address within its module.
    pub fn local_name(&self, id: Id) -> String {
        let prefix = match (self[id].kind, self.flavor) {
            (Kind::Module, _) => "module",
            (_, Flavor::BuiltIn) => "terraform_data",
            (Kind::Plain, _) => "fake_thing",
            (Kind::Hosted, _) => "guest_thing",
            (Kind::Lookup, _) => "data.fake_lookup",
        };
        format!("{prefix}.{}", self[id].name)
    }

    /// Each module is in the folder `m` and its ID. `failing` blocks get a provisioner that fails.
    pub fn files(&self, failing: &[Id]) -> Files {
        let mut writer = Writer { model: self, values: BTreeMap::new(), inputs: BTreeMap::new() };
        let mut texts: BTreeMap<Id, String> = BTreeMap::new();
        let (modules, resources): (Vec<_>, Vec<_>) = self.ids().partition(|&id| self.is_module(id));
        for id in resources {
            *texts.entry(self[id].home).or_default() += &writer.resource(id, failing.contains(&id));
            if self[id].exported {
                let value = writer.ids(ROOT, id);
                writer.output(ROOT, id, &value);
            }
        }
        if !self[ROOT].references.is_empty() {
            let endpoints = writer.argument(ROOT, &[Way::Parent, Way::Link]);
            *texts.entry(ROOT).or_default() +=
                &format!("provider \"guest\" {{\n  endpoints = {endpoints}\n}}\n");
        }
        // These may add to the inputs of any call.
        let metas: Vec<_> = modules.iter().map(|&id| writer.meta_arguments(id)).collect();
        for (&id, meta) in modules.iter().zip(metas) {
            *texts.entry(self[id].home).or_default() += &writer.call(id, &meta);
        }
        let file = |id| {
            let mut text = texts.remove(&id).unwrap_or_default();
            text.extend(writer.values.remove(&id).unwrap_or_default().into_values());
            text.extend(self[id].history.iter().cloned());
            let inside = self.blocks.values().filter(|block| block.home == id);
            text.extend(inside.filter_map(|block| block.rekeyed.clone()));
            (if id == ROOT { "main.tf".into() } else { format!("m{id}/main.tf") }, text)
        };
        modules.into_iter().chain([ROOT]).map(file).collect()
    }
}

struct Writer<'m> {
    model: &'m Model,
    /// The variables, locals and outputs that carry IDs through each module.
    values: BTreeMap<Id, BTreeMap<(&'static str, Id), String>>,
    /// The arguments of each module call.
    inputs: BTreeMap<Id, BTreeMap<Id, String>>,
}

impl Writer<'_> {
    fn resource(&mut self, id: Id, fails: bool) -> String {
        let block = &self.model[id];
        let (name, generation, revision) = (&block.name, block.generation, block.revision);
        let mut text = if block.kind == Kind::Lookup {
            let of = self.argument(id, &[Way::Parent, Way::Link]);
            format!("data \"fake_lookup\" \"{name}\" {{\n  of = {of}\n")
        } else {
            let (parents, links) =
                (self.argument(id, &[Way::Parent]), self.argument(id, &[Way::Link]));
            let header = self.model.local_name(id).replace('.', "\" \"");
            let arguments = match self.model.flavor {
                Flavor::Fake => format!(
                    "tag = \"{id}\"\n  generation = {generation}\n  revision = {revision}\n  \
                     parents = {parents}\n  links = {links}"
                ),
                Flavor::BuiltIn => format!(
                    "triggers_replace = [{generation}, join(\",\", {parents})]\n  \
                     input = [{revision}, join(\",\", {links})]"
                ),
            };
            format!("resource \"{header}\" {{\n  {arguments}\n")
        };
        text += &self.meta_arguments(id);
        let mut lifecycle = self.named(id, Way::Trigger, "  replace_triggered_by");
        if block.create_first {
            lifecycle += "    create_before_destroy = true\n";
        }
        if !lifecycle.is_empty() {
            text += &format!("  lifecycle {{\n{lifecycle}  }}\n");
        }
        if fails {
            text += "  provisioner \"local-exec\" { command = \"exit 1\" }\n";
        }
        text + "}\n"
    }

    fn call(&self, id: Id, meta_arguments: &str) -> String {
        let block = &self.model[id];
        let up = if block.home == ROOT { "." } else { ".." };
        let mut text = format!("module \"{}\" {{\n  source = \"{up}/m{id}\"\n", block.name);
        let inputs = self.inputs.get(&id).into_iter().flatten();
        text.extend(inputs.map(|(target, value)| format!("  ids{target} = {value}\n")));
        text + meta_arguments + "}\n"
    }

    fn meta_arguments(&mut self, id: Id) -> String {
        let ids = self.argument(id, &[Way::Size]);
        let sized = |size: String| match ids.as_str() {
            "[]" => size,
            _ if self.model.foresees => format!("[{size}, {ids}][0]"),
            _ => format!("[{size}][min(0, length(md5(join(\"\", {ids}))))]"),
        };
        let repetition = match self.model[id].repeat {
            Repeat::Once => String::new(),
            Repeat::Count(count) => format!("  count = {}\n", sized(count.to_string())),
            each => format!("  for_each = {}\n", sized(format!("toset({:?})", each.names()))),
        };
        repetition + &self.named(id, Way::After, "depends_on")
    }

    /// An argument that lists blocks by name, or nothing if there are none.
    fn named(&self, id: Id, wanted: Way, argument: &str) -> String {
        let chosen = self.model[id].references.iter().filter(|(_, (way, _))| *way == wanted);
        let names: Vec<_> = chosen.map(|(&other, _)| self.model.local_name(other)).collect();
        if names.is_empty() {
            String::new()
        } else {
            format!("  {argument} = [{}]\n", names.join(", "))
        }
    }

    fn argument(&mut self, id: Id, ways: &[Way]) -> String {
        let block = &self.model[id];
        let chosen = block.references.iter().filter(|(_, (way, _))| ways.contains(way));
        let lists = chosen.map(|(&target, &(_, route))| {
            let all = self.ids(block.home, target);
            match route {
                Route::Direct => all,
                Route::First => format!("[for at, id in {all} : id if at == 0]"),
                Route::Local => {
                    let text = format!("locals {{ ids{target} = {all} }}\n");
                    self.values.entry(block.home).or_default().insert(("local", target), text);
                    format!("local.ids{target}")
                }
            }
        });
        match &lists.collect::<Vec<_>>()[..] {
            [] => "[]".into(),
            [only] => only.clone(),
            several => format!("concat({})", several.join(", ")),
        }
    }

    /// An expression for a block's IDs in a module, with the variables and outputs that it needs.
    fn ids(&mut self, module: Id, target: Id) -> String {
        let model = self.model;
        let Some(nearest) = model.outwards(target).find(|&at| model[at].home == module) else {
            let value = self.ids(model[module].home, target);
            self.inputs.entry(module).or_default().insert(target, value);
            let text = format!("variable \"ids{target}\" {{}}\n");
            self.values.entry(module).or_default().insert(("variable", target), text);
            return format!("var.ids{target}");
        };
        let attribute = match model[nearest].kind {
            Kind::Module => {
                let value = self.ids(nearest, target);
                self.output(nearest, target, &value);
                format!("ids{target}")
            }
            Kind::Lookup => "ids".into(),
            Kind::Plain | Kind::Hosted => "id".into(),
        };
        let name = model.local_name(nearest);
        match (model[nearest].repeat, model.is_managed(nearest)) {
            (Repeat::Once, true) => format!("[{name}.id]"),
            (Repeat::Once, false) => format!("{name}.{attribute}"),
            (Repeat::Count(_), _) => format!("flatten({name}[*].{attribute})"),
            (Repeat::Each(_), _) => format!("flatten([for one in {name} : one.{attribute}])"),
        }
    }

    fn output(&mut self, module: Id, target: Id, value: &str) {
        let text = format!("output \"ids{target}\" {{ value = {value} }}\n");
        self.values.entry(module).or_default().insert(("output", target), text);
    }
}
