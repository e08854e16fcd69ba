//! Finds the data files at start and reads them. It changes nothing on disk: the one repair, of a
//! torn tail, is a separate step for after all else has proved sound.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use super::aof::{Damage, Ending, Fault, Location, Manifest, Reader};
use super::disk::{Disk, RealDisk};
use super::rdb::{self, Loaded, ReadOptions};
use crate::config::Config;
use crate::link::Requests;
use crate::resp::ArgBuffer;
use crate::sys::clock::UnixMillis;

const READ_BUFFER: usize = 256 * 1024;

#[derive(Clone)]
pub enum Source {
    Nothing,
    Snapshot(PathBuf),
    /// An append-only file from before Redis 7.
    SingleLog(PathBuf),
    Log(Location, Manifest),
}

/// A piece of the data, in the order in which it must be applied.
pub enum Piece {
    Snapshot(Loaded),
    Commands(Commands),
}

/// At most a batch's worth of commands from one file.
pub struct Commands {
    pub file: PathBuf,
    pub args: ArgBuffer,
    /// Where each one's arguments are, and where in the file it or its transaction starts.
    pub list: Vec<(Range<usize>, u64)>,
}

/// The part of a log that a crash left unfinished: a command, or a whole transaction.
pub struct TornTail {
    pub file: PathBuf,
    pub span: Range<u64>,
}

impl Source {
    /// With `appendonly` the log is the truth; without a log yet, the snapshot is.
    pub fn find(config: &Config) -> io::Result<Self> {
        let (snapshot, single) =
            (config.dir.join(&config.dbfilename), config.dir.join(&config.appendfilename));
        if config.appendonly {
            let location = Location::of(config);
            if let Some(manifest) = location.read_manifest()? {
                return Ok(Self::Log(location, manifest));
            }
            if single.try_exists()? {
                return Ok(Self::SingleLog(single));
            }
        }
        Ok(if snapshot.try_exists()? { Self::Snapshot(snapshot) } else { Self::Nothing })
    }

    pub fn files(&self) -> Vec<PathBuf> {
        match self {
            Self::Nothing => Vec::new(),
            Self::Snapshot(file) | Self::SingleLog(file) => vec![file.clone()],
            Self::Log(location, manifest) => {
                manifest.parts().map(|part| location.directory.join(&part.name)).collect()
            }
        }
    }

    /// Passes the data to `apply`, counting the bytes read in `progress`. An error names the file.
    pub fn read(
        &self,
        config: &Config,
        progress: &AtomicU64,
        mut apply: impl FnMut(Piece) -> io::Result<()>,
    ) -> io::Result<Option<TornTail>> {
        let mut torn: Option<TornTail> = None;
        for (index, path) in self.files().into_iter().enumerate() {
            let named = |error: io::Error| match Fault::behind(&error) {
                Some(_) => error,
                None => io::Error::other(format!("{}: {error}", path.display())),
            };
            let file = File::open(&path).map_err(named)?;
            let size = file.metadata().map_err(named)?.len();
            // A base is named only once it is whole, so no crash can have cut it short.
            let follows_base =
                index == 1 && matches!(self, Self::Log(_, log) if log.base.is_some());
            if let Some(TornTail { file, span }) =
                torn.as_ref().filter(|_| size > 0 || follows_base)
            {
                return Err(
                    Fault::at(file, span.start, "cut short, yet not the log's last file").into()
                );
            }
            let input = BufReader::with_capacity(READ_BUFFER, Counted { file, progress });
            let span =
                self.read_file(&path, input, index == 0, config, &mut apply).map_err(named)?;
            torn = torn.or(span.map(|span| TornTail { file: path, span }));
        }
        Ok(torn)
    }

    fn read_file(
        &self,
        path: &Path,
        mut input: BufReader<Counted<'_>>,
        is_first: bool,
        config: &Config,
        apply: &mut impl FnMut(Piece) -> io::Result<()>,
    ) -> io::Result<Option<Range<u64>>> {
        let size = input.get_ref().file.metadata()?.len();
        let alone = matches!(self, Self::Snapshot(_));
        let named_as_snapshot =
            alone || path.extension().is_some_and(|extension| extension == "rdb");
        if named_as_snapshot || is_first && matches!(input.fill_buf()?, [b'R' | b'V', ..]) {
            // The commands of a log may still refer to keys whose time has passed since.
            let expired_before = alone.then(UnixMillis::now);
            let options = ReadOptions { config, expired_before, size: Some(size) };
            apply(Piece::Snapshot(rdb::read(&mut input, &options).map_err(io::Error::other)?))?;
        }
        if alone {
            return Ok(None);
        }

        let start = (&input.get_ref().file).stream_position()? - input.buffer().len() as u64;
        let end = end_of_content(&input.get_ref().file, start..size)?;
        let mut reader = Reader::new(input, start..end);
        loop {
            let mut commands =
                Commands { file: path.to_owned(), args: ArgBuffer::default(), list: Vec::new() };
            let mut finished = false;
            while !finished
                && commands.list.len() < Requests::MAX_REQUESTS
                && commands.args.size() < READ_BUFFER
            {
                let sound_up_to = reader.whole_up_to();
                let args =
                    reader.next(&mut commands.args).map_err(|Damage { offset, reason }| Fault {
                        file: path.to_owned(),
                        offset,
                        reason,
                        sound_up_to,
                    })?;
                finished = args.is_none();
                commands.list.extend(args.map(|args| (args, sound_up_to)));
            }
            apply(Piece::Commands(commands))?;
            if finished {
                let is_torn = reader.ending() == Ending::Torn || end < size;
                return Ok(is_torn.then(|| reader.whole_up_to()..size));
            }
        }
    }
}

/// After a power cut, a file can end in zeros where data was yet to be written.
fn end_of_content(file: &File, mut span: Range<u64>) -> io::Result<u64> {
    let mut block = [0; 4096];
    while !span.is_empty() {
        let len = (span.end - span.start).min(block.len() as u64);
        span.end -= len;
        file.read_exact_at(&mut block[..len as usize], span.end)?;
        if let Some(last) = block[..len as usize].iter().rposition(|&byte| byte != 0) {
            return Ok(span.end + last as u64 + 1);
        }
    }
    Ok(span.start)
}

impl TornTail {
    /// Moves the tail to a file of its own, and returns that file.
    pub fn cut_off(&self) -> io::Result<PathBuf> {
        let mut side = self.file.clone().into_os_string();
        side.push(format!(".cut-{}-{}", self.span.start, UnixMillis::now().0));
        let side = PathBuf::from(side);
        let mut file = OpenOptions::new().read(true).write(true).open(&self.file)?;
        file.seek(SeekFrom::Start(self.span.start))?;
        RealDisk.write_file(&side, |out| io::copy(&mut file, out).map(drop))?;
        RealDisk
            .sync_directory(fs::canonicalize(&side)?.parent().expect("a file has a directory"))?;
        file.set_len(self.span.start)?;
        file.sync_data()?;
        Ok(side)
    }
}

struct Counted<'a> {
    file: File,
    progress: &'a AtomicU64,
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file
            .read(buffer)
            .inspect(|&count| _ = self.progress.fetch_add(count as u64, Ordering::Relaxed))
    }
}
