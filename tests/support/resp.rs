use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

pub fn encode(words: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let mut bytes = format!("*{}\r\n", words.len()).into_bytes();
    for word in words {
        bytes.extend([format!("${}\r\n", word.as_ref().len()).as_bytes(), word.as_ref(), b"\r\n"].concat());
    }
    bytes
}

/// A RESP connection that returns replies exactly as they were sent.
pub struct Resp(pub BufReader<TcpStream>);

impl Resp {
    pub fn connect(address: &str) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        Self(BufReader::new(stream))
    }

    /// Sends the blank-separated words of `line`, and returns the reply with blanks for its line ends.
    pub fn run(&mut self, line: &str) -> String {
        self.try_run(line).unwrap()
    }

    pub fn try_run(&mut self, line: &str) -> io::Result<String> {
        self.send(&encode(&line.split(' ').collect::<Vec<_>>()))?;
        Ok(String::from_utf8_lossy(&self.receive()?).trim_end().replace("\r\n", " "))
    }

    /// The value of a field in INFO.
    pub fn info(&mut self, field: &str) -> String {
        let info = self.run("INFO");
        info.split(' ').find_map(|word| word.strip_prefix(field)?.strip_prefix(':')).unwrap().to_owned()
    }

    pub fn call(&mut self, words: &[impl AsRef<[u8]>]) -> Vec<u8> {
        self.send(&encode(words)).unwrap();
        self.receive().unwrap()
    }

    pub fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.get_mut().write_all(bytes)
    }

    /// One whole reply or push.
    pub fn receive(&mut self) -> io::Result<Vec<u8>> {
        let (mut reply, mut owed) = (Vec::new(), 1);
        while owed > 0 {
            let start = reply.len();
            if self.0.read_until(b'\n', &mut reply)? == 0 || !reply.ends_with(b"\r\n") {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            match (reply[start], String::from_utf8_lossy(&reply[start + 1..]).trim_end().parse::<usize>()) {
                (b'$' | b'=', Ok(length)) => {
                    let body_at = reply.len();
                    reply.resize(body_at + length + 2, 0);
                    self.0.read_exact(&mut reply[body_at..])?;
                }
                (b'*' | b'~' | b'>', Ok(items)) => owed += items,
                (b'%', Ok(pairs)) => owed += 2 * pairs,
                _ => {}
            }
            owed -= 1;
        }
        Ok(reply)
    }
}
