//! How each command's whole process grows with the registry.

use std::process::{Command, Stdio};
use std::{env, fs, process};

use crate::Fallible;
use crate::dialects::poolc;
use crate::timing::{Side, print_header, print_line, race};
use crate::workload::Workload;

const NAMES: [&str; 5] = ["check", "explain", "test", "diff", "report"];

pub fn run(program: &str) -> Fallible {
    println!("Commands, in milliseconds\n");
    print_header(&[&["capabilities"], &NAMES[..]].concat());
    let (program, folder) =
        (fs::canonicalize(program)?, env::temp_dir().join(format!("poolc-peers-{}", process::id())));
    fs::create_dir_all(&folder)?;
    for size in [60, 1_000, 10_000] {
        let workload = Workload::new(size);
        let registry = poolc::registry(&workload);
        fs::write(folder.join("registry.yaml"), &registry)?;
        fs::write(folder.join("tested.yaml"), registry.clone() + &poolc::tests(&workload))?;
        fs::write(folder.join("looser.yaml"), registry.replace("args.amount > 1", "args.amount > 2"))?;
        let arguments: [&[&str]; 5] = [
            &["check"],
            &["explain", &workload.capabilities[0].name],
            &["test", "-f", "tested.yaml"],
            &["diff", "registry.yaml", "-f", "looser.yaml"],
            &["report"],
        ];
        let mut sides = Vec::from_iter(NAMES.into_iter().zip(arguments).map(|(name, arguments)| {
            let mut command = Command::new(&program);
            command.args(arguments).current_dir(&folder).stdout(Stdio::null()).stderr(Stdio::null());
            Side::new(name, vec![()], move |()| command.status().is_ok_and(|status| status.success()))
        }));
        let times = race(&mut sides, &[true], 3, 1);
        print_line([size.to_string()].into_iter().chain(times.iter().map(|time| format!("{:.1}", time * 1e3))));
    }
    Ok(fs::remove_dir_all(folder)?)
}
