//! VMs, their templates and groups, and custom images.

use serde_json::{Value as Json, json};

use crate::account::MAIN;
use crate::cloud::{
    Call, Cloud, LOCATION, Result, empty, items, merge, ok, or, require, text, unsupported,
};
use crate::network::{PARTITIONS, SUBNETS, addresses};
use crate::storage::{DISKS, disk, other_unit};

pub const VMS: &str = "compute/vms/instances";
pub const TEMPLATES: &str = "compute/instance-templates";
pub const GROUPS: &str = "compute/instance-groups";
pub const IMAGES: &str = "compute/custom-images";
const RUNNING: &str = "STATE_RUNNING";
const STOPPED: &str = "STATE_SHUTOFF";

pub fn seed(cloud: &mut Cloud) {
    for name in ["trainer-10", "trainer-9", "trainer-2", "base-focal", "base-jammy"] {
        let image = json!({
            "name": name, "description": format!("The image {name}"), "created_at": cloud.now(),
            "locations": [LOCATION, "eu-iceland1-a"], "tags": ["gpu", "cuda"],
        });
        cloud.add(IMAGES, MAIN, image);
    }
}

pub fn vms(cloud: &mut Cloud, call: &Call, rest: &[&str]) -> Result {
    let vm = match (call.method(), rest) {
        ("POST", []) => launch(cloud, call, json!({}))?,
        ("DELETE", [id]) => cloud.remove(call, id)?,
        ("PATCH", [id]) => {
            let changes = act(call, cloud.get(VMS, call.owner, id)?)?;
            cloud.change(call, id, changes)?
        }
        ("POST", [id, "attach-disks"]) => {
            let mut disks = items(&cloud.get(VMS, call.owner, id)?["disks"]).to_vec();
            for wanted in items(&call.body["attach_disks"]) {
                let is_new = disks.iter().all(|disk| disk["id"] != wanted["disk_id"]);
                require(is_new, "the disk is attached already")?;
                disks.push(attachment(cloud, call, wanted)?);
            }
            cloud.change(call, id, json!({"disks": disks}))?
        }
        ("POST", [id, "detach-disks"]) => {
            let mut disks = items(&cloud.get(VMS, call.owner, id)?["disks"]).to_vec();
            for unwanted in items(&call.body["detach_disks"]) {
                let is_attached = disks.iter().any(|disk| disk["id"] == *unwanted);
                require(is_attached, "the disk is not attached")?;
                disks.retain(|disk| disk["id"] != *unwanted);
            }
            cloud.change(call, id, json!({"disks": disks}))?
        }
        ("GET", [_]) => return cloud.read(call, rest),
        _ => return unsupported(),
    };
    cloud.operation(VMS, vm)
}

/// Makes the VM that the call's body describes. `origin` has further fields for it.
fn launch(cloud: &mut Cloud, call: &Call, origin: Json) -> Result<Json> {
    let body = &call.body;
    call.required("ssh_public_key")?;
    let has_one_image = text(&body["image"]).is_empty() || text(&body["custom_image"]).is_empty();
    require(has_one_image, "give image or custom_image, not both")?;
    let location = or(&body["location"], LOCATION);
    let name = call.required("name")?;

    let default = [json!({})];
    let wanted = Some(items(&body["network_interfaces"])).filter(|given| !given.is_empty());
    let interfaces = wanted.unwrap_or(&default).iter().map(|it| interface(cloud, call, it));
    let interfaces = interfaces.collect::<Result<Vec<_>>>()?;

    let mut disks = vec![own_disk(cloud, "os", &json!({"size": "128GiB"}))];
    for wanted in items(&body["disks"]) {
        disks.push(match wanted.get("disk_id") {
            Some(_) => attachment(cloud, call, wanted)?,
            None => own_disk(cloud, "data", wanted),
        });
    }

    // However many are asked for, an InfiniBand VM has one adapter for each GPU.
    let mut adapters = Vec::new();
    let kind = call.required("type")?;
    let partition = &body["host_channel_adapters"][0]["ib_partition_id"];
    require(kind.contains("-ib.") || text(partition).is_empty(), "this type has no InfiniBand")?;
    if kind.contains("-ib.") {
        let fabric = cloud.referenced(call, PARTITIONS, partition)?["ib_network_id"].clone();
        adapters.extend((0..8).map(|port| {
            json!({
                "guid": format!("946d:ae03:0000:000{port}"), "type": "mlx5",
                "ib_network_id": fabric, "ib_partition_id": partition,
                "transport_network_id": fabric, "transport_partition_id": partition,
            })
        }));
    }

    let now = cloud.now();
    let mut vm = json!({
        "name": name, "type": kind, "location": location, "project_id": call.owner, "state": RUNNING,
        "network_interfaces": interfaces, "disks": disks, "host_channel_adapters": adapters,
        "maintenance_policy": "unspecified", "created_at": now, "updated_at": now,
    });
    merge(&mut vm, call.pick(&["nvlink_domain_id"]));
    merge(&mut vm, origin);
    cloud.create(call, vm)
}

fn interface(cloud: &mut Cloud, call: &Call, wanted: &Json) -> Result<Json> {
    let subnet = match text(&wanted["subnet"]) {
        "" => json!({"id": "default-subnet", "vpc_network_id": "default-network"}),
        _ => cloud.referenced(call, SUBNETS, &wanted["subnet"])?,
    };
    let kind = or(&wanted["ips"][0]["public_ipv4"]["type"], "dynamic");
    Ok(json!({
        "id": cloud.new_id(), "name": "", "interface_type": "ethernet", "mac_address": "02:00:00:00:00:01",
        "network": subnet["vpc_network_id"], "subnet": subnet["id"], "ips": [addresses(cloud, kind)],
        "external_dns_name": format!("{}.example.com", text(&call.body["name"])),
    }))
}

fn attached(mut disk: Json, role: &Json, mode: &Json) -> Json {
    if let Some(fields) = disk.as_object_mut() {
        fields.retain(|name, _| !["attached_to", "vips", "dns_name"].contains(&name.as_str()));
    }
    merge(&mut disk, json!({"attachment_type": role, "mode": mode}));
    disk
}

fn attachment(cloud: &Cloud, call: &Call, wanted: &Json) -> Result<Json> {
    let mode = &wanted["mode"];
    require(mode == "read-only" || mode == "read-write", "no such mode")?;
    Ok(attached(
        cloud.referenced(call, DISKS, &wanted["disk_id"])?,
        &wanted["attachment_type"],
        mode,
    ))
}

/// A disk that comes and goes with its VM.
fn own_disk(cloud: &mut Cloud, role: &str, wanted: &Json) -> Json {
    let mut disk = disk(cloud, wanted);
    merge(&mut disk, json!({"id": cloud.new_id(), "name": role}));
    attached(disk, &role.into(), &"read-write".into())
}

/// The changes that a PATCH makes.
fn act(call: &Call, mut vm: Json) -> Result<Json> {
    let is_running = vm["state"] == RUNNING;
    match call.required("action")? {
        "START" => require(!is_running, "the VM is running").map(|()| json!({"state": RUNNING})),
        "STOP" => require(is_running, "the VM is not running").map(|()| json!({"state": STOPPED})),
        action => {
            require(action == "UPDATE", "no such action")?;
            if let Some(kind) = call.body["type"].as_str() {
                require(!is_running, "stop the VM to resize it")?;
                let is_kin = kind.split('.').next() == text(&vm["type"]).split('.').next();
                require(is_kin, "the family cannot change")?;
                vm["type"] = kind.into();
            }
            for (index, wanted) in items(&call.body["network_interfaces"]).iter().enumerate() {
                require(is_running, "the VM must run to change its addresses")?;
                let wanted = &wanted["ips"][0]["public_ipv4"];
                let address = &mut vm["network_interfaces"][index]["ips"][0]["public_ipv4"];
                require(address["id"] == wanted["id"], "no such address")?;
                address["type"] = wanted["type"].clone();
            }
            let partition = &call.body["host_channel_adapters"][0]["ib_partition_id"];
            let adapters = vm["host_channel_adapters"].as_array_mut().into_iter().flatten();
            for adapter in adapters {
                let moved =
                    json!({"ib_partition_id": partition, "transport_partition_id": partition});
                merge(adapter, moved);
            }
            Ok(vm)
        }
    }
}

fn launch_from(
    cloud: &mut Cloud,
    call: &Call,
    template: &Json,
    name: &str,
    group: &Json,
) -> Result<Json> {
    let template = cloud.referenced(call, TEMPLATES, template)?;
    let address = json!({"public_ipv4": {"type": template["public_ip_address_type"]}});
    let body = json!({
        "name": name, "type": template["type"], "location": template["location"],
        "ssh_public_key": template["ssh_public_key"], "disks": template["disks"],
        "network_interfaces": [{"subnet": template["subnet_id"], "ips": [address]}],
        "host_channel_adapters": [{"ib_partition_id": template["ib_partition_id"]}],
        "nvlink_domain_id": or(&call.body["nvlink_domain_id"], template["nvlink_domain_id"].clone()),
    });
    let origin = json!({"instance_template_id": template["id"], "instance_group_id": group});
    launch(cloud, &Call { collection: VMS, body, ..*call }, origin)
}

pub fn bulk(cloud: &mut Cloud, call: &Call, _: &[&str]) -> Result {
    let prefix = call.required("name_prefix")?;
    let template = &call.body["instance_template_id"];
    let names = (1..=call.body["count"].as_u64().unwrap_or(0)).map(|n| format!("{prefix}-{n}"));
    let vms = names.map(|name| launch_from(cloud, call, template, &name, &Json::Null));
    let vms = vms.collect::<Result<Json>>()?;
    cloud.operation(VMS, vms)
}

pub fn templates(cloud: &mut Cloud, call: &Call, rest: &[&str]) -> Result {
    let body = &call.body;
    match (call.method(), rest) {
        ("POST", []) => {
            let subnet = cloud.referenced(call, SUBNETS, &body["subnet_id"])?;
            let disks = items(&body["disks"]).iter();
            let disks =
                disks.map(|it| json!({"size": other_unit(&it["size"]), "type": it["type"]}));
            let mut template = json!({
                "name": body["template_name"], "project_id": call.owner, "created_at": cloud.now(),
                "type": call.required("type")?, "ssh_public_key": call.required("ssh_public_key")?.trim(),
                "subnet_id": subnet["id"], "location": or(&body["location"], subnet["location"].clone()),
                "image_name": or(&body["image_name"], "ubuntu22.04:latest"), "disks": disks.collect::<Json>(),
                "public_ip_address_type": or(&body["public_ip_address_type"], "dynamic"),
                "placement_policy": or(&body["placement_policy"], "unspecified"),
                "maintenance_policy": "unspecified", "transport_partition_id": or(&body["ib_partition_id"], ""),
            });
            for field in
                ["ib_partition_id", "startup_script", "shutdown_script", "nvlink_domain_id"]
            {
                template[field] = or(&body[field], "");
            }
            ok(cloud.create(call, template)?)
        }
        ("DELETE", [id]) => cloud.remove(call, id).and(empty(200)),
        _ => cloud.read(call, rest),
    }
}

pub fn groups(cloud: &mut Cloud, call: &Call, rest: &[&str]) -> Result {
    let mut fields = call.pick(&["name", "template_id"]);
    let group = match (call.method(), rest) {
        ("POST", []) => {
            cloud.referenced(call, TEMPLATES, &call.body["template_id"])?;
            let now = cloud.now();
            let own = json!({
                "desired_count": call.body["desired_count"], "project_id": call.owner, "state": "HEALTHY",
                "inactive_instances": [], "created_at": now, "updated_at": now,
            });
            merge(&mut fields, own);
            cloud.create(call, fields)?
        }
        ("PATCH", [id]) => {
            fields["desired_count"] = call.body["desired_count"]["value"].clone();
            cloud.change(call, id, fields)?
        }
        ("DELETE", [id]) => return cloud.remove(call, id).and(empty(200)),
        _ => return cloud.read(call, rest),
    };
    // A group grows after it has answered, and never shrinks by itself.
    let count = |field: &str| group[field].as_u64().unwrap_or(0);
    for number in count("running_instance_count")..count("desired_count") {
        let name = format!("{}-{}", text(&group["name"]), number + 1);
        launch_from(cloud, call, &group["template_id"], &name, &group["id"])?;
    }
    ok(group)
}
