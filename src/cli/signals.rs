//! Ends the process by the signal that stopped it, as shells expect, and leaves no file half written.

use signal_hook::consts::SIGINT;
use signal_hook::low_level::emulate_default_handler;

use crate::io::abandon_outputs;

pub(super) fn watch() {
    // This fails where SIGINT is ignored, as for a job in the background, and it then stays so.
    let _ = ctrlc::try_set_handler(|| end(SIGINT));
    #[cfg(unix)]
    {
        use signal_hook::consts::{SIGHUP, SIGTERM, SIGXFSZ};

        // Once SIGXFSZ is caught, writing past a file-size limit is an ordinary error.
        let caught = [SIGHUP, SIGTERM, SIGXFSZ].into_iter().filter(|&signal| !is_ignored(signal));
        if let Ok(mut signals) = signal_hook::iterator::Signals::new(caught) {
            let wait = move || signals.forever().filter(|&signal| signal != SIGXFSZ).for_each(end);
            let _ = std::thread::Builder::new().spawn(wait);
        }
    }
}

/// `nohup` ignores SIGHUP, so that the job outlives its terminal.
#[cfg(unix)]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros are a valid action, and with no new one the call only writes the old one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

fn end(signal: i32) {
    abandon_outputs(|| drop(emulate_default_handler(signal)));
}
