//! Running a program in a Docker container.

use brant_os::process::Spawn;

/// What runs `spawn` inside `container`.
pub fn inside(container: &str, mut spawn: Spawn) -> Spawn {
    let mut args: Vec<String> = vec!["exec".into(), "-i".into()];
    // A value goes by docker's environment, which other users cannot read, unless it would steer docker itself.
    spawn.env.retain(|name, value| {
        let steers = matches!(name.as_str(), "PATH" | "HOME") || name.starts_with("DOCKER_");
        args.extend(["-e".into(), if steers { format!("{name}={value}") } else { name.clone() }]);
        !steers
    });
    if let Some(dir) = spawn.dir.take() {
        args.extend(["-w".into(), dir.to_string_lossy().into_owned()]);
    }
    args.extend([container.into(), spawn.program]);
    args.extend(spawn.args);
    Spawn { program: "docker".into(), args, ..spawn }
}
