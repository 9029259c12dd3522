//! From compiled tables to a Worker: `poolc build`, `dev` and `token`.

mod cache;
#[cfg(test)]
mod compiled_static;
mod description;
mod files;
mod generated_crate;
mod harness;
mod toolchain;
mod wasm;

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use poolc_compiler::emit::wrangler;
use poolc_pool::MIGRATIONS;

use crate::Global;
use crate::failure::Failure;
use crate::project::Project;
use cache::Cache;
use description::describe;
use files::Files;
use harness::Harness;
use wasm::Profile;

/// Compile the registry to a Worker and its Wrangler configuration
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  poolc build\n  poolc build --env staging --out dist/staging")]
pub struct BuildArgs {
    /// Where to write [default: dist, beside the registry]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

/// Run the Worker on a local workerd, with a stand-in for each runtime
#[derive(clap::Args)]
pub struct DevArgs {
    /// The port on 127.0.0.1; 0 takes any free one
    #[arg(long, value_name = "N", default_value_t = 8787)]
    port: u16,
    /// Print what the harness would be given, for a program that starts it itself
    #[arg(long, hide = true)]
    describe: bool,
}

/// Print a bearer token for a named context, which only `poolc dev` accepts
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  poolc token support\n  poolc token someone -f examples/minimal.yaml")]
pub struct TokenArgs {
    /// One of the registry's `contexts`
    context: String,
}

pub fn build(global: &Global, args: BuildArgs) -> Result<(), Failure> {
    let project = Project::from_files(&crate::disk::Disk, &global.registry_path()?, global.proving())?;
    let out = args.out.unwrap_or_else(|| project.root.join("dist"));
    let sources = generated_crate::files(&project.compiled);

    // Held to the end, so that two builds into one folder take turns.
    let cache = Cache::lock("crate")?;
    let wasm = wasm::compile(&cache, &sources, Profile::Release)?;
    let kilobytes = wasm.len().div_ceil(1000);

    let mut output = Files::default();
    output.nest("crate", sources);
    output.add(wrangler::MAIN_MODULE, poolc_pool::SHIM);
    output.add("worker/pool.wasm", wasm);
    output.add("wrangler.json", format!("{:#}\n", wrangler::configuration(&project.compiled.deployment)));
    if project.compiled.tables.settings.plans.is_some() {
        MIGRATIONS.iter().for_each(|&(name, sql)| output.add(&format!("{}/{name}", wrangler::MIGRATIONS), sql));
    }
    output.write_to(&out)?;
    print(format_args!("Built {} ({kilobytes} KB of wasm)", out.join("wrangler.json").display()))
}

pub fn dev(global: &Global, args: DevArgs) -> Result<(), Failure> {
    let project = Project::load(global)?;
    if args.describe {
        return print(built_for_dev(&project)?);
    }
    harness::require_free(args.port)?;
    let harness = Harness::with_packages()?;
    harness.run(["dev", &args.port.to_string()], &built_for_dev(&project)?)
}

pub fn token(global: &Global, args: TokenArgs) -> Result<(), Failure> {
    let project = Project::load(global)?;
    project.named_context(&args.context).map_err(Failure::usage)?;
    Harness::without_packages()?.run(["token", &args.context], &describe(&project)?)
}

/// The registry's description with the Worker's two modules added.
fn built_for_dev(project: &Project) -> Result<serde_json::Value, Failure> {
    let sources = generated_crate::files(&project.compiled);
    let wasm = wasm::compile(&Cache::lock("crate")?, &sources, Profile::Quick)?;
    let mut built = describe(project)?;
    built["shim"] = poolc_pool::SHIM.into();
    built["migrations"] = serde_json::json!(MIGRATIONS);
    built["wasm"] = BASE64_STANDARD.encode(wasm).into();
    Ok(built)
}

fn print(line: impl std::fmt::Display) -> Result<(), Failure> {
    use std::io::Write;
    Ok(writeln!(std::io::stdout(), "{line}")?)
}
