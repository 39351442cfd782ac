//! The token, which keeps other users of the machine and other sites from the game.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

const DIGITS: usize = 32;

/// A fixed port keeps its token in the user's cache folder, so that an open page goes on working when the game
/// restarts.
pub fn for_port(port: u16) -> io::Result<String> {
    let new = format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?);
    let Some(folder) = dirs::cache_dir().filter(|_| port != 0) else { return Ok(new) };
    let path = folder.join("ecs-inspect").join(format!("token-{port}"));
    let is_token = |text: &String| text.len() == DIGITS && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    Ok(fs::read_to_string(&path).ok().filter(is_token).unwrap_or_else(|| {
        // Without the file the token still serves this run.
        _ = store(&new, &path);
        new
    }))
}

fn store(token: &str, path: &Path) -> io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(true).open(path)?.write_all(token.as_bytes())
}
