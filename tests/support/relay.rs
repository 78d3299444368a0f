use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;

/// What can happen to a link.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The open connections end. New ones work.
    Cut,
    /// Nothing passes and nothing ends, until [`Relay::mend`].
    Stall,
    /// The open connections end and so does each new one, until [`Relay::mend`].
    Outage,
}

/// A TCP relay in front of a host. It serves until the lab ends.
pub struct Relay {
    port: u16,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    link: Mutex<Link>,
    mended: Condvar,
}

#[derive(Default)]
struct Link {
    lasting: Option<Fault>,
    /// A fault, and the count of bytes at which it strikes.
    planned: Option<(Fault, usize)>,
    bytes: usize,
    connections: usize,
    /// How many of the first connections never flow again.
    stranded: usize,
    sockets: Vec<TcpStream>,
}

impl Relay {
    pub fn start(host: SocketAddr) -> Self {
        let listener = TcpListener::bind((host.ip(), 0)).unwrap();
        let relay = Self { port: listener.local_addr().unwrap().port(), shared: Arc::default() };
        let shared = relay.shared.clone();
        thread::spawn(move || {
            listener.incoming().flatten().for_each(|near| shared.join(near, host))
        });
        relay
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn inflict(&self, fault: Fault) {
        self.shared.link().inflict(fault);
    }

    /// Lets this many more bytes through, counting both ways, before the fault.
    pub fn inflict_after(&self, bytes: usize, fault: Fault) {
        let mut link = self.shared.link();
        link.planned = Some((fault, link.bytes + bytes));
    }

    /// Ends a stall or an outage, and calls off a fault that has yet to strike.
    pub fn mend(&self) {
        let mut link = self.shared.link();
        (link.lasting, link.planned) = (None, None);
        self.shared.mended.notify_all();
    }

    /// Whether a planned fault has yet to strike.
    pub fn is_armed(&self) -> bool {
        self.shared.link().planned.is_some()
    }

    /// The connections that are now stalled stay so for good, even once the link is mended.
    pub fn strand(&self) {
        let mut link = self.shared.link();
        link.stranded = link.connections;
    }

    /// The bytes that have passed, both ways.
    pub fn bytes(&self) -> usize {
        self.shared.link().bytes
    }
}

impl Shared {
    fn link(&self) -> MutexGuard<'_, Link> {
        self.link.lock().unwrap()
    }

    fn join(self: &Arc<Self>, near: TcpStream, host: SocketAddr) {
        let mut link = self.link();
        if link.lasting == Some(Fault::Outage) {
            return;
        }
        let Ok(far) = TcpStream::connect(host) else {
            return;
        };
        link.connections += 1;
        let number = link.connections;
        for (from, to) in [(&near, &far), (&far, &near)] {
            to.set_nodelay(true).unwrap();
            let (shared, from, to) =
                (self.clone(), from.try_clone().unwrap(), to.try_clone().unwrap());
            thread::spawn(move || shared.pump(number, &from, &to));
        }
        link.sockets.extend([near, far]);
    }

    fn pump(&self, number: usize, mut from: &TcpStream, mut to: &TcpStream) {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let mut rest = &buffer[..length];
            while !rest.is_empty() {
                let (passing, held) = rest.split_at(self.once_flowing(number).admit(rest.len()));
                if to.write_all(passing).is_err() {
                    return;
                }
                rest = held;
            }
        }
        drop(self.once_flowing(number));
        let _ = to.shutdown(Shutdown::Write);
    }

    fn once_flowing(&self, number: usize) -> MutexGuard<'_, Link> {
        let stalled =
            |link: &mut Link| link.lasting == Some(Fault::Stall) || number <= link.stranded;
        self.mended.wait_while(self.link(), stalled).unwrap()
    }
}

impl Link {
    /// How many of `length` bytes may pass now.
    fn admit(&mut self, length: usize) -> usize {
        let room = self.planned.map_or(length, |(_, due)| due - self.bytes);
        if let Some((fault, _)) = self.planned.take_if(|_| room == 0) {
            self.inflict(fault);
        }
        self.bytes += length.min(room);
        length.min(room)
    }

    fn inflict(&mut self, fault: Fault) {
        if fault != Fault::Stall {
            for socket in self.sockets.drain(..) {
                let _ = socket.shutdown(Shutdown::Both);
            }
        }
        self.lasting = (fault != Fault::Cut).then_some(fault);
    }
}
