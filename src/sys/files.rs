//! Replaces a file that an operator keeps, such as the configuration file.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::{self, Path};

/// After a crash the file has all of its old contents or all of the new. It keeps its mode and,
/// where this process may give them, its owner and group. A symbolic link to it stays one.
/// A new file is readable by its owner alone, since it may hold passwords.
pub fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let (path, old) = match fs::metadata(path) {
        Ok(old) if !old.is_file() => return Err(io::Error::other("not a regular file")),
        Ok(old) => (path.canonicalize()?, Some(old)),
        Err(error) if error.kind() == ErrorKind::NotFound => (path::absolute(path)?, None),
        Err(error) => return Err(error),
    };
    // Hidden, so that `include *` never finds one that a crash left behind.
    let temporary = path.with_file_name(format!(".ringkv-{:016x}.tmp", fastrand::u64(..)));
    let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&temporary)?;
    let mut write = || {
        if let Some(old) = &old {
            // Hardened services are killed for this call, so it is made only when needed.
            let new = file.metadata()?;
            if (new.uid(), new.gid()) != (old.uid(), old.gid()) {
                let _ = fchown(&file, None, Some(old.gid()));
                let _ = fchown(&file, Some(old.uid()), None);
            }
            file.set_permissions(old.permissions())?;
        }
        file.write_all(contents)?;
        file.sync_all()?;
        fs::rename(&temporary, &path)
    };
    write().inspect_err(|_| _ = fs::remove_file(&temporary))?;
    File::open(path.parent().unwrap_or(&path))?.sync_all()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn the_mode_and_a_link_survive_and_nothing_is_left_behind() {
        let dir = tempfile::tempdir().unwrap();
        let (file, link) = (dir.path().join("file"), dir.path().join("link"));
        let mode = || fs::metadata(&file).unwrap().mode() & 0o777;
        replace(&file, b"old").unwrap();
        assert_eq!(mode(), 0o600);
        fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
        symlink(&file, &link).unwrap();
        replace(&link, b"new").unwrap();
        assert_eq!((fs::read(&file).unwrap(), mode()), (b"new".to_vec(), 0o640));
        assert!(link.is_symlink());
        assert!(replace(dir.path(), b"").is_err());
        assert_eq!(fs::read_dir(&dir).unwrap().count(), 2);
    }
}
