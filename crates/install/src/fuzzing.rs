//! The fuzz targets' way in to this crate's private parsers.

use std::fs;
use std::path::{Component, Path};

use tar::EntryType;

use crate::archive::{self, Format, Rules};
pub use crate::modules::fuzzing::modules;
use crate::netrc::Netrc;
use crate::oci::{self, Repository};
use crate::providers::signature::Keys;
use crate::{Platform, files, hash};

/// `file` holds `text`.
pub fn downloads(text: &str, file: &Path) {
    Netrc::read(Some(file));
    let _ = (oci::credentials::read_docker_file(file), oci::challenge(text));
    let _ = (hash::parse_sums(text).count(), Keys::read([text]), text.parse::<Platform>());
    if let Ok(repository) = Repository::parse(text) {
        let shown = repository.to_string();
        assert_eq!(Repository::parse(&shown).unwrap().to_string(), shown);
    }
}

pub fn link_header(text: &str) {
    let Some(next) = oci::next_link(text) else { return };
    assert!(text.contains(&format!("<{next}>")) && text.to_ascii_lowercase().contains("next"));
}

/// `file` holds `bytes`, and is read as a zip. Text that starts with `tar` also describes a tar
/// file, whose checksums no mutation would keep: each line is an entry's type, name and link.
pub fn archives(bytes: &[u8], file: &Path) {
    let _ = archive::unzip(file, None, Rules::MODULE);
    let Some(lines) = bytes.strip_prefix(b"tar\n") else { return };
    let scratch = tempfile::tempdir().unwrap();
    let (tar, outer) = (scratch.path().join("tar"), scratch.path().join("outer"));
    let package = outer.join("package");
    fs::create_dir_all(&package).unwrap();
    fs::write(&tar, tar_of(lines)).unwrap();
    let _ = archive::unpack_module(&tar, Format::Tar, &package);
    assert_eq!(files::names_in(&outer), ["package"]);
    let package = package.canonicalize().unwrap();
    for (name, _) in files::walk(&package, |_| true).unwrap().iter().filter(|it| it.1.is_symlink())
    {
        let link = package.join(name);
        assert_ne!(link.read_link().unwrap().components().next(), Some(Component::RootDir));
        assert!(link.canonicalize().ok().is_none_or(|it| it.starts_with(&package)), "{name:?}");
    }
}

fn tar_of(lines: &[u8]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for line in lines.split(|byte| *byte == b'\n').take(12) {
        let Some((&kind, rest)) = line.split_first() else { continue };
        let mut header = tar::Header::new_gnu();
        let fields = header.as_old_mut();
        let mut words = rest.splitn(2, |byte| *byte == b' ');
        let [name, link] = [(); 2].map(|()| words.next().unwrap_or_default());
        fields.name.iter_mut().zip(name).for_each(|(to, from)| *to = *from);
        fields.linkname.iter_mut().zip(link).for_each(|(to, from)| *to = *from);
        header.set_entry_type(EntryType::new(kind));
        header.set_size(link.len() as u64);
        header.set_cksum();
        tar.append(&header, link).unwrap();
    }
    tar.into_inner().unwrap()
}
