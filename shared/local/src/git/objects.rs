//! Reads any number of blobs through one git process.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use gavel_change::MAX_FILE_BYTES;
use gavel_pipeline::Failure;

use super::not_started;

pub(super) enum Object {
    Blob(Vec<u8>),
    TooLarge,
    /// Nothing has that name, or no blob does.
    Absent,
}

pub(super) struct Objects {
    process: Child,
    questions: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Objects {
    pub fn open(mut git: Command) -> Result<Self, Failure> {
        git.args(["cat-file", "--batch=%(objecttype) %(objectsize)"]);
        git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process = git.spawn().map_err(not_started)?;
        let (questions, answers) = process.stdin.take().zip(process.stdout.take()).expect("both are piped");
        Ok(Self { process, questions, answers: BufReader::new(answers) })
    }

    pub fn read(&mut self, name: &str) -> Result<Object, Failure> {
        self.ask(name).map_err(|error| Failure::permanent(format!("git could not read {name:?}")).caused_by(error))
    }

    /// The answer is `NAME missing`, or a kind and a size and then that many bytes and a newline.
    fn ask(&mut self, name: &str) -> io::Result<Object> {
        self.questions.write_all(format!("{name}\n").as_bytes())?;
        let mut header = String::new();
        self.answers.read_line(&mut header)?;
        let (kind, size) = header.trim_end().rsplit_once(' ').ok_or(io::ErrorKind::UnexpectedEof)?;
        let Ok(size) = size.parse::<u64>() else { return Ok(Object::Absent) };

        let object = if kind == "blob" && size <= MAX_FILE_BYTES {
            let mut bytes = vec![0; size as usize];
            self.answers.read_exact(&mut bytes)?;
            Object::Blob(bytes)
        } else {
            io::copy(&mut self.answers.by_ref().take(size), &mut io::sink())?;
            if kind == "blob" { Object::TooLarge } else { Object::Absent }
        };
        self.answers.read_exact(&mut [0])?;
        Ok(object)
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
