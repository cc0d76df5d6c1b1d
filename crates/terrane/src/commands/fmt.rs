//! `fmt`: finds files, formats them on every core, and reports in name order.

use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, thread};

use terrane_config::{Disk, Files};
use terrane_diag::{Diagnostic, Diagnostics, Secrecy, SourceFile, Sources, input};
use terrane_syntax::MAX_FILE_BYTES;
use terrane_value::inert;

use crate::args::{Args, Flag};
use crate::ui::terminal;
use crate::{STACK_SIZE, SUCCESS, io_error};

const ENDINGS: [&str; 7] =
    [".tf", ".tofu", ".tfvars", ".tftest.hcl", ".tofutest.hcl", ".tfmock.hcl", ".tfquery.hcl"];
const FAILED: u8 = 2;
const UNFORMATTED: u8 = 3;

struct Formatted {
    source: std::sync::Arc<SourceFile>,
    text: String,
}

pub fn run(args: &Args, sources: &Sources, diags: &mut Diagnostics) -> u8 {
    let piped = args.operands == ["-"];
    let results = if piped {
        let bytes = input::read_stream(io::stdin(), MAX_FILE_BYTES);
        vec![(PathBuf::new(), format("<stdin>", bytes, sources))]
    } else {
        let paths = find_files(args, diags);
        let results = format_files(&paths, sources);
        paths.into_iter().zip(results).collect()
    };
    let check = args.is_on(Flag::Check);
    let list = args.is_on(Flag::List) && !piped;
    let write = args.is_on(Flag::Write) && !piped && !check;
    let diff = args.is_on(Flag::Diff);
    let mut report = String::new();
    let mut differs = false;
    for (path, result) in results {
        let Ok(Formatted { source, text }) = result.map_err(|faults| diags.extend(faults)) else {
            continue;
        };
        if !(check || list || write || diff) {
            report += &text;
            report.extend((!text.is_empty() && !text.ends_with('\n')).then_some('\n'));
        }
        if text == source.text {
            continue;
        }
        differs = true;
        if list {
            report.extend([&*inert(&source.name), "\n"]);
        }
        if diff {
            report += &unified_diff(&source, &text);
        }
        if write && let Err(error) = rewrite(&path, &source.text, &text) {
            diags.push(io_error("write", &source.name, error));
        }
    }
    if !check || (list && !diags.has_errors()) {
        terminal::print_verbatim(report);
    }
    match (diags.has_errors(), check && differs) {
        (true, _) => FAILED,
        (false, true) => UNFORMATTED,
        (false, false) => SUCCESS,
    }
}

/// Writes in place, which keeps links, owners and modes. The file is not emptied first, so the old
/// text still has its room if the disk is full.
fn rewrite(path: &Path, old: &str, new: &str) -> io::Result<()> {
    let mut file = fs::File::options().write(true).open(path)?;
    let mut put = |text: &str| {
        let written = file.rewind().and_then(|()| file.write_all(text.as_bytes()));
        written.and_then(|()| file.set_len(text.len() as u64))
    };
    put(new).inspect_err(|_| drop(put(old)))
}

fn find_files(args: &Args, diags: &mut Diagnostics) -> Vec<PathBuf> {
    let here = std::env::current_dir().unwrap_or_default();
    let mut files = Vec::new();
    let default = args.operands.is_empty().then_some(".");
    for operand in args.operands.iter().map(String::as_str).chain(default) {
        let path = Path::new(operand);
        let path = path.strip_prefix(&here).or(path.strip_prefix(".")).unwrap_or(path);
        match fs::metadata(operand) {
            Ok(found) if found.is_dir() => {
                scan(path, args.is_on(Flag::Recursive), &mut files, diags)
            }
            Ok(_) if is_formattable(operand) => files.push(path.to_owned()),
            Ok(_) => diags.push(Diagnostic::error(
                format!("Cannot format {operand:?}"),
                format!("Only files that end in {} can be formatted.", ENDINGS.join(", ")),
            )),
            Err(error) => diags.push(io_error("read", operand, error)),
        }
    }
    files
}

fn scan(folder: &Path, recursive: bool, files: &mut Vec<PathBuf>, diags: &mut Diagnostics) {
    let listing = Path::new(".").join(folder).read_dir().and_then(Iterator::collect);
    let mut entries: Vec<fs::DirEntry> = match listing {
        Ok(entries) => entries,
        Err(error) => return diags.push(io_error("read", folder, error)),
    };
    entries.sort_by_cached_key(fs::DirEntry::file_name);
    for entry in entries {
        let path = folder.join(entry.file_name());
        let name = entry.file_name().to_string_lossy().into_owned();
        // Links to folders are not followed, so a walk always ends.
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        match is_folder {
            _ if name.starts_with('.') => {}
            true if recursive => scan(&path, recursive, files, diags),
            false if is_formattable(&name) => files.push(path),
            _ => {}
        }
    }
}

fn is_formattable(name: &str) -> bool {
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}

fn format_files(paths: &[PathBuf], sources: &Sources) -> Vec<Result<Formatted, Diagnostics>> {
    let results: Vec<_> = paths.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let work = || {
        let claims = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for (path, slot) in claims.map_while(|index| paths.get(index).zip(results.get(index))) {
            slot.get_or_init(|| format(&path.to_string_lossy(), Disk.read(path), sources));
        }
    };
    let cores = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| {
        for _ in 1..cores.min(paths.len()) {
            // If a helper cannot start, this thread does its share.
            let _ = thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work);
        }
        work();
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}

fn format(
    name: &str,
    bytes: io::Result<Vec<u8>>,
    sources: &Sources,
) -> Result<Formatted, Diagnostics> {
    let bytes = bytes.map_err(|error| io_error("read", name, error))?;
    let secrecy = if name.ends_with(".tfvars") { Secrecy::Secret } else { Secrecy::Quotable };
    let mut diags = Diagnostics::default();
    terrane_syntax::read_source(sources, name, bytes, secrecy, &mut diags)
        .and_then(|source| {
            Ok(Formatted { text: terrane_syntax::format(&source, &mut diags)?, source })
        })
        .map_err(|_| diags)
}

fn unified_diff(source: &SourceFile, formatted: &str) -> String {
    let [old, new] = ["old", "new"].map(|side| format!("{side}/{}", inert(&source.name)));
    let diff = similar::TextDiff::from_lines(source.text.as_str(), formatted);
    diff.unified_diff().header(&old, &new).to_string()
}
