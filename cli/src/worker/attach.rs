//! What `--attach` puts in place of a runtime's echo.

use std::path::{Path, PathBuf};

use poolc_engine::tables::{Id, Runtime};
use poolc_spec::{Files, suggest};
use serde_json::{Map, Value, json};

use super::watch::Watched;
use crate::failure::{Failure, cannot};
use crate::project::Project;

#[derive(Clone)]
pub struct Attachment {
    runtime: String,
    target: Target,
}

#[derive(Clone)]
enum Target {
    Worker(PathBuf),
    Replies(PathBuf),
    Server(String),
}

pub fn parse(text: &str) -> Result<Attachment, String> {
    let (runtime, target) = text.split_once('=').ok_or("write RUNTIME=TARGET")?;
    let is_port = |rest: &str| rest.trim_end_matches('/').parse::<u16>().is_ok();
    let is_loopback = ["http://127.0.0.1:", "http://localhost:", "http://[::1]:"]
        .iter()
        .any(|host| target.strip_prefix(host).is_some_and(is_port));
    let target = match Path::new(target).extension().and_then(|it| it.to_str()) {
        _ if is_loopback => Target::Server(target.trim_end_matches('/').into()),
        _ if target.contains("://") => {
            return Err("a server must be on this machine, as in http://127.0.0.1:8788".into());
        }
        Some("js" | "mjs") => Target::Worker(target.into()),
        Some("json") => Target::Replies(target.into()),
        _ => {
            return Err(
                "attach a .js Worker, a .json file of replies, or a server such as http://127.0.0.1:8788".into()
            );
        }
    };
    Ok(Attachment { runtime: runtime.into(), target })
}

/// By binding, for the harness.
pub fn describe(project: &Project, attachments: &[Attachment], files: &Watched) -> Result<Value, Failure> {
    let (tables, mut described) = (&project.compiled.tables, Map::new());
    let name = |id: Id<Runtime>| &tables[tables[id].name];
    let text = |path: &Path| {
        let bytes = files.read(path).map_err(cannot("read", path))?;
        Ok::<_, Failure>(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
    };
    for Attachment { runtime, target } in attachments {
        let id = tables.all::<Runtime>().find(|&id| name(id) == runtime).ok_or_else(|| {
            let help = suggest(runtime, tables.all::<Runtime>().map(name), "name one of `runtimes`");
            Failure::usage(format!("there is no runtime `{runtime:.80}` to attach to; {help}"))
        })?;
        let value = match target {
            Target::Server(origin) => json!({ "server": origin }),
            Target::Worker(path) => {
                json!({ "path": std::path::absolute(path)?.to_string_lossy(), "script": text(path)? })
            }
            Target::Replies(path) => {
                let replies = serde_json::from_str::<Map<_, _>>(&text(path)?);
                json!({ "replies": replies.map_err(|error| Failure::usage(format!("{} is not a JSON object: {error}", path.display())))? })
            }
        };
        described
            .extend(tables[tables[id].versions].iter().map(|version| (tables[version.binding].into(), value.clone())));
    }
    Ok(described.into())
}
