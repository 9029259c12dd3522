//! Writes the Worker that stands between the Pool and an outside service.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::catalog::Catalog;
use crate::failure::{Failure, cannot};

const SCRIPT: &str = include_str!("../../assets/egress/worker.js");
/// All that comes from the source is data in this file. None of it is in the script.
pub const DESCRIPTION_FILE: &str = "api.json";

pub fn worker_name(catalog: &Catalog) -> String {
    format!("{}-egress", catalog.dashed_name())
}

pub fn description(catalog: &Catalog) -> Value {
    let recipes: Vec<_> = catalog.operations.iter().filter_map(|it| Some((&it.name, it.recipe.as_ref()?))).collect();
    json!({"adapter": catalog.adapter, "credential": catalog.credential, "recipes": recipes})
}

/// The script and the configuration are the user's once they exist. The description follows the source.
pub fn write(catalog: &Catalog, folder: &Path) -> Result<(), Failure> {
    let configuration = json!({
        "name": worker_name(catalog),
        "main": "worker.js",
        "compatibility_date": poolc_compiler::emit::wrangler::COMPATIBILITY_DATE,
        // Whoever reaches this Worker uses its credential, so only a service binding may.
        "workers_dev": false,
        "preview_urls": false,
        "vars": {"UPSTREAM": catalog.upstream},
    });
    let path = folder.join(DESCRIPTION_FILE);
    let is_ours = |bytes: Vec<u8>| serde_json::from_slice::<Value>(&bytes).is_ok_and(|it| it["recipes"].is_array());
    if path.exists() && !fs::read(&path).is_ok_and(is_ours) {
        return Err(Failure::usage(format!("{} is not from an earlier import; name another folder", path.display())));
    }
    let own = [("worker.js", SCRIPT.into()), ("wrangler.json", format!("{configuration:#}\n"))];
    if let Some((name, _)) = own.iter().find(|(name, _)| !path.exists() && folder.join(name).exists()) {
        return Err(Failure::usage(format!("{} already has a {name}; name another folder", folder.display())));
    }
    fs::create_dir_all(folder).map_err(cannot("create", folder))?;
    fs::write(&path, format!("{:#}\n", description(catalog))).map_err(cannot("write", &path))?;
    for (name, text) in own.iter().filter(|(name, _)| !folder.join(name).exists()) {
        let path = folder.join(name);
        fs::write(&path, text).map_err(cannot("write", &path))?;
    }
    eprintln!("the egress Worker is in {}; a new one calls {}", folder.display(), catalog.upstream);
    if !catalog.credential.is_null() {
        eprintln!("give it the credential there, with `wrangler secret put CREDENTIAL`");
    }
    Ok(())
}
