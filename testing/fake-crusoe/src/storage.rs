//! Disks, buckets and their keys.

use serde_json::{Value as Json, json};

use crate::account::USER;
use crate::cloud::{
    Call, Cloud, LOCATION, Result, empty, merge, ok, or, page, require, text, unsupported,
};

pub const DISKS: &str = "storage/disks";

fn gibibytes(size: &Json) -> Option<u64> {
    let size = text(size);
    let in_tebibytes = || Some(size.strip_suffix("TiB")?.parse::<u64>().ok()? * 1024);
    size.strip_suffix("GiB").map_or_else(in_tebibytes, |count| count.parse().ok())
}

/// The size in the unit that it was not given in, where that is exact.
pub fn other_unit(size: &Json) -> String {
    match gibibytes(size).unwrap_or_default() {
        count if text(size).ends_with("GiB") && count % 1024 == 0 => format!("{}TiB", count / 1024),
        count => format!("{count}GiB"),
    }
}

pub fn disk(cloud: &mut Cloud, wanted: &Json) -> Json {
    let now = cloud.now();
    let mut disk = json!({
        "name": wanted["name"], "location": or(&wanted["location"], LOCATION), "block_size": 512,
        "type": or(&wanted["type"], "persistent-ssd"), "size": other_unit(&wanted["size"]),
        "serial_number": cloud.new_id()[24..], "attached_to": [], "created_at": now, "updated_at": now,
    });
    if disk["type"] == "shared-volume" {
        let vips = [(); 3].map(|()| cloud.new_address("100.64.0"));
        merge(&mut disk, json!({"dns_name": "nfs.example.com", "vips": vips}));
    }
    disk
}

pub fn disks(cloud: &mut Cloud, call: &Call, rest: &[&str]) -> Result {
    let size = gibibytes(&call.body["size"]);
    let disk = match (call.method(), rest) {
        ("POST", []) => {
            require(size.is_some(), "size must be in GiB or TiB")?;
            let disk = disk(cloud, &call.body);
            cloud.create(call, disk)?
        }
        ("PATCH", [id]) => {
            let before = gibibytes(&cloud.get(DISKS, call.owner, id)?["size"]);
            require(size > before, "a disk can only grow")?;
            cloud.change(call, id, json!({"size": other_unit(&call.body["size"])}))?
        }
        ("DELETE", [id]) => cloud.remove(call, id)?,
        _ => return cloud.read(call, rest),
    };
    cloud.operation(DISKS, disk)
}

pub fn buckets(cloud: &mut Cloud, call: &Call, rest: &[&str]) -> Result {
    let lock = |bucket: &mut Json| {
        require(bucket["versioning_state"] == "enabled", "object lock needs versioning")?;
        bucket["object_lock_enabled"] = true.into();
        merge(bucket, call.pick(&["retention_period", "retention_period_unit"]));
        Ok(())
    };
    match (call.method(), rest) {
        ("GET", []) => {
            let token = call.query("next_page_token");
            let number = token.trim_start_matches("page +/=").parse().unwrap_or(0);
            let (items, has_more) = page(cloud.views(call), number);
            let next = if has_more { format!("page +/={}", number + 1) } else { String::new() };
            ok(json!({"items": items, "next_page_token": next}))
        }
        ("POST", []) => {
            let (name, now) = (call.required("name")?, cloud.now());
            require(cloud.get(call.collection, call.owner, name).is_err(), "the name is taken")?;
            let mut bucket = json!({
                "name": name, "location": call.required("location")?, "project_id": call.owner,
                "user_id": USER, "created_at": now, "updated_at": now, "object_lock_enabled": false,
                "versioning_state": or(&call.body["versioning_state"], "disabled"),
                "tags": or(&call.body["tags"], json!({})),
            });
            if call.body["object_lock_enabled"] == true {
                lock(&mut bucket)?;
            }
            // Only a later read has the URL.
            let answer = bucket.clone();
            bucket["s3_url"] = format!("https://object.example.com/{name}").into();
            cloud.put(call.collection, call.owner, name, bucket);
            ok(answer)
        }
        ("PATCH", [name]) => ok(cloud.change(call, name, call.pick(&["tags"]))?),
        ("POST", [name, "actions", "enable-versioning"]) => {
            ok(cloud.change(call, name, json!({"versioning_state": "enabled"}))?)
        }
        ("POST", [name, "actions", "enable-object-lock"]) => {
            let mut bucket = cloud.get(call.collection, call.owner, name)?;
            lock(&mut bucket)?;
            ok(cloud.change(call, name, bucket)?)
        }
        ("DELETE", [name]) => cloud.remove(call, name).and(empty(204)),
        _ => cloud.read(call, rest),
    }
}

pub fn keys(cloud: &mut Cloud, call: &Call, rest: &[&str]) -> Result {
    match (call.method(), rest) {
        ("GET", []) => cloud.read(call, rest),
        ("POST", []) => {
            let uuid = cloud.new_id();
            let id = format!("CK{}", &uuid[24..]);
            // Times come back in UTC, and "never" as the epoch.
            let expiry = text(&call.body["expire_at"]).parse::<jiff::Timestamp>();
            let expiry = expiry.unwrap_or_default().to_string();
            let key = json!({
                "access_key_id": id, "key_uuid": uuid, "alias": or(&call.body["alias"], ""),
                "status": "enabled", "user_id": USER, "created_at": cloud.now(), "expire_at": expiry,
            });
            cloud.put(call.collection, call.owner, &id, key);
            ok(
                json!({"access_key_id": id, "secret_key": format!("secret-of-{id}"), "expire_at": expiry}),
            )
        }
        ("DELETE", [id]) => cloud.remove(call, id).and(empty(204)),
        _ => unsupported(),
    }
}
