//! `Server`: the thread that accepts connections, and the limits on them.

mod guard;
mod respond;
mod token;

use crate::memory_limit::MemoryLimit;
use crate::shared::{STACK_BYTES, Shared};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use respond::{Connection, READ_TIMEOUT};
use std::convert::Infallible;
use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle};
use std::time::Duration;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, oneshot};
use tokio::time::{sleep, timeout};

/// Further connections wait to be accepted.
const MAX_CONNECTIONS: usize = 64;
/// How many requests are worked on at once.
const MAX_WORKERS: usize = 8;
/// For the request line and the headers together.
const MAX_HEAD_BYTES: usize = 32 << 10;
/// A connection serves one request, and is closed after this long whatever the client does.
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(30);
const MEMORY_CHECK_INTERVAL: Duration = Duration::from_millis(100);

pub struct Server {
    pub address: String,
    /// Dropping the sender ends the thread.
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Server {
    pub fn start(shared: Arc<Shared>, port: u16) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
            io::Error::new(error.kind(), format!("the inspector can't listen on port {port}: {error}"))
        })?;
        listener.set_nonblocking(true)?;
        let token: Arc<str> = token::for_port(port)?.into();
        let address = format!("http://{}/?token={token}", listener.local_addr()?);

        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(MAX_WORKERS)
            .thread_stack_size(STACK_BYTES)
            .thread_name("ecs-inspect request")
            .build()?;
        let listener = {
            let _context = runtime.enter();
            TcpListener::from_std(listener)?
        };
        runtime.spawn(limit_memory(shared.clone()));
        runtime.spawn(accept(listener, shared, token));
        let (stop, stopped) = oneshot::channel();
        let thread =
            thread::Builder::new().name("ecs-inspect server".into()).stack_size(STACK_BYTES).spawn(move || {
                _ = runtime.block_on(stopped);
                // A request may be waiting for the thread that drops the `Server`.
                runtime.shutdown_background();
            })?;
        Ok(Self { address, running: Some((stop, thread)) })
    }
}

/// The port is free once this returns.
impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}

async fn accept(listener: TcpListener, shared: Arc<Shared>, token: Arc<str>) {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(place) = places.clone().acquire_owned().await {
        match listener.accept().await {
            Ok((stream, _)) => {
                let connection = Connection { shared: shared.clone(), token: token.clone(), _place: place };
                tokio::spawn(timeout(CONNECTION_TIMEOUT, serve(stream, Arc::new(connection))));
            }
            // The process may be out of file descriptors for a while.
            Err(_) => sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn serve(stream: TcpStream, connection: Arc<Connection>) {
    let service = service_fn(|request| async { Ok::<_, Infallible>(connection.clone().respond(request).await) });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(READ_TIMEOUT).keep_alive(false).max_header_size(MAX_HEAD_BYTES);
    // An error here is the client's, and hyper has answered it if it could.
    _ = http.serve_connection(TokioIo::new(stream), service).await;
}

async fn limit_memory(shared: Arc<Shared>) {
    let mut limiter = MemoryLimit::default();
    loop {
        sleep(MEMORY_CHECK_INTERVAL).await;
        if !shared.is_attached.load(Relaxed) {
            limiter = MemoryLimit::default();
            continue;
        }
        let (limit, kept) = {
            let state = shared.state();
            (state.memory_limit, state.records.range())
        };
        let allowed = limiter.allowed_span(limit, kept.map_or(0, |(first, last)| last - first));
        shared.state().allowed_span = allowed;
    }
}
