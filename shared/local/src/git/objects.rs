//! Reads any number of blobs through one git process.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use gavel_change::MAX_FILE_BYTES;
use gavel_pipeline::Failure;

use super::process::not_started;

/// So few fit in any pipe, so writing them never waits for a git that is waiting to be read.
const IDS_AT_ONCE: usize = 60;

pub(super) enum Object {
    Blob(Vec<u8>),
    TooLarge,
    /// No object has that name, or the object is not a blob.
    Absent,
}

pub(super) struct Objects {
    command: Command,
    process: Process,
}

struct Process {
    child: Child,
    stdin: ChildStdin,
    stdout: BufReader<ChildStdout>,
}

impl Objects {
    pub fn open(mut command: Command) -> Result<Self, Failure> {
        command.args(["cat-file", "--batch=%(objecttype) %(objectsize)"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        Ok(Self { process: Process::start(&mut command).map_err(not_started)?, command })
    }

    pub fn read(&mut self, name: &str) -> Result<Object, Failure> {
        self.process.ask(&[name])?;
        self.receive(name)?.map_or_else(|unread| self.restart().map(|()| unread), Ok)
    }

    /// Hands over the blobs that exist. None may be too large to read.
    pub fn read_blobs(
        mut self,
        ids: &[&str],
        mut take: impl FnMut(&str, &[u8]) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        for ids in ids.chunks(IDS_AT_ONCE) {
            self.process.ask(ids)?;
            for id in ids {
                let unexpected = |_| Failure::permanent(format!("the object {id} is not the blob that git listed"));
                if let Object::Blob(bytes) = self.receive(id)?.map_err(unexpected)? {
                    take(id, &bytes)?;
                }
            }
        }
        Ok(())
    }

    /// The inner error is an object whose content git is still writing.
    fn receive(&mut self, name: &str) -> Result<Result<Object, Object>, Failure> {
        self.process.receive().map_err(|error| unreadable(name, error))
    }

    /// A new process costs less than reading past content that may be gigabytes long.
    fn restart(&mut self) -> Result<(), Failure> {
        self.process = Process::start(&mut self.command).map_err(not_started)?;
        Ok(())
    }
}

fn unreadable(name: &str, error: io::Error) -> Failure {
    Failure::permanent(format!("git could not read {name:?}")).caused_by(error)
}

impl Process {
    fn start(command: &mut Command) -> io::Result<Self> {
        let mut child = command.spawn()?;
        let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        Ok(Self { child, stdin, stdout: BufReader::with_capacity(1 << 16, stdout) })
    }

    fn ask(&mut self, names: &[&str]) -> Result<(), Failure> {
        self.stdin.write_all((names.join("\n") + "\n").as_bytes()).map_err(|error| unreadable(names[0], error))
    }

    /// The answer is `NAME missing`, or a kind and a size and then that many bytes and a newline.
    fn receive(&mut self) -> io::Result<Result<Object, Object>> {
        let mut header = String::new();
        self.stdout.read_line(&mut header)?;
        let (kind, size) = header.trim_end().rsplit_once(' ').ok_or(io::ErrorKind::UnexpectedEof)?;
        let Ok(size) = size.parse::<u64>() else { return Ok(Ok(Object::Absent)) };
        if kind != "blob" || size > MAX_FILE_BYTES {
            return Ok(Err(if kind == "blob" { Object::TooLarge } else { Object::Absent }));
        }
        let mut bytes = vec![0; size as usize];
        self.stdout.read_exact(&mut bytes)?;
        self.stdout.read_exact(&mut [0])?;
        Ok(Ok(Object::Blob(bytes)))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
