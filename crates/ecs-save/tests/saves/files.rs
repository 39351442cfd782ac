//! `save_file` never leaves half a save in place of a good one.

use crate::values::holding;
use crate::{FORMATS, Result, assert_error, game};
use ecs_core::World;
use ecs_save::{Format, Registry, SaveErrorKind};
use serde::{Deserialize, Serialize, Serializer};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

pub fn empty_folder(name: &str) -> io::Result<PathBuf> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("saves").join(name);
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).map(|()| folder)
}

#[test]
fn a_file_is_replaced_whole_or_not_at_all() -> Result {
    let (registry, world, folder) = (game::registry(), game::world()?, empty_folder("replaced")?);
    let path = folder.join("partie é.save");
    for format in FORMATS {
        registry.save_file(&World::new(), format, &path)?;
        registry.save_file(&world, format, &path)?;
        let failed = registry.clone().set_max_bytes(9).save_file(&World::new(), format, &path);
        assert_error(failed, SaveErrorKind::TooLarge, &["partie é.save"]);
        assert_eq!(registry.checksum(&registry.load_file(&path)?)?, registry.checksum(&world)?);
        assert_eq!(fs::read_dir(&folder)?.count(), 1);
    }
    Ok(())
}

#[test]
fn a_process_that_ends_halfway_leaves_the_old_save() -> Result {
    #[derive(Clone, Debug, Deserialize)]
    struct Fuse(u32);

    impl Serialize for Fuse {
        fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
            if self.0 == 9_999 { std::process::exit(42) } else { serializer.serialize_u32(self.0) }
        }
    }

    if let Some(path) = env::var_os("DOOMED_SAVE") {
        let (registry, world) = holding(&Vec::from_iter((0..10_000).map(Fuse)));
        return Ok(registry.save_file(&world, Format::Json, path)?);
    }
    let (registry, folder) = (game::registry(), empty_folder("ended")?);
    let path = folder.join("game.save");
    registry.save_file(&game::world()?, Format::Binary, &path)?;
    let mut child = Command::new(env::current_exe()?);
    assert_eq!(child.arg("a_process_that_ends_halfway").env("DOOMED_SAVE", &path).output()?.status.code(), Some(42));

    assert_eq!(registry.load_file(&path)?.len(), game::world()?.len());
    let mut files = fs::read_dir(&folder)?.flatten();
    assert!(files.any(|draft| draft.path() != path && draft.metadata().is_ok_and(|it| it.len() > 0)));
    Ok(())
}

#[test]
fn errors_of_the_writer_and_the_file_system_come_through() -> Result {
    let (registry, folder) = (Registry::new(), empty_folder("errors")?);
    for format in FORMATS {
        let full = registry.save(&World::new(), format, io::BufWriter::new(&mut [0; 10][..])).unwrap_err();
        assert_eq!(full.io_error().map(io::Error::kind), Some(io::ErrorKind::WriteZero));
    }
    let missing = registry.load_file(folder.join("absent.save"));
    assert_eq!(missing.as_ref().unwrap_err().io_error().map(io::Error::kind), Some(io::ErrorKind::NotFound));
    assert_error(missing, SaveErrorKind::Io, &["absent.save"]);
    assert_error(registry.save_file(&World::new(), Format::Json, &folder), SaveErrorKind::Io, &["not a file"]);
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_link_stays_a_link_and_permissions_stay() -> Result {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = empty_folder("linked")?;
    let (file, link) = (folder.join("file"), folder.join("link"));
    fs::write(&file, "old")?;
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640))?;
    symlink(&file, &link)?;
    Registry::new().save_file(&World::new(), Format::Json, &link)?;
    assert!(link.is_symlink() && Registry::new().load_file(&file)?.is_empty());
    assert_eq!(fs::metadata(&file)?.permissions().mode() & 0o777, 0o640);
    Ok(())
}
