//! How much memory, address space and CPU this process may use.

use std::fs::read_to_string;
use std::path::Path;

/// The smallest of physical memory and the limits of this process's cgroups and their ancestors.
pub fn memory_limit() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    let physical = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let membership = read_to_string("/proc/self/cgroup").unwrap_or_default();
    cgroup_limit(Path::new("/sys/fs/cgroup"), &membership).map_or(physical, |limit| limit.min(physical))
}

fn cgroup_limit(mount: &Path, membership: &str) -> Option<usize> {
    let limits = membership.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (root, files): (_, &[&str]) = match controllers {
            "" => (mount.to_owned(), &["memory.max", "memory.high"]),
            _ if controllers.split(',').any(|name| name == "memory") => {
                (mount.join("memory"), &["memory.limit_in_bytes"])
            }
            _ => return None,
        };
        let folders = Path::new(group.trim_start_matches('/')).ancestors().map(|folder| root.join(folder));
        let paths = folders.flat_map(|folder| files.iter().map(move |file| folder.join(file)));
        paths.filter_map(|path| read_to_string(path).ok()?.trim().parse().ok()).min()
    });
    limits.min()
}

/// What is left under `ulimit -v`, if that is set.
pub fn address_space_left() -> Option<usize> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is valid for writing.
    if unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) } != 0 || limit.rlim_cur == libc::RLIM_INFINITY {
        return None;
    }
    let status = read_to_string("/proc/self/status").unwrap_or_default();
    let kilobytes =
        status.lines().find_map(|line| line.strip_prefix("VmSize:")?.split_whitespace().next()?.parse().ok());
    Some((limit.rlim_cur as usize).saturating_sub(kilobytes.unwrap_or(0usize) << 10))
}

/// Follows the affinity mask and the cgroup's quota.
pub fn usable_cpus() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_smallest_limit_wins_wherever_it_is() {
        let mount = std::env::temp_dir().join(format!("gleaner-cgroups-{}", std::process::id()));
        for (file, text) in [
            ("pod/memory.max", "1000\n"),
            ("pod/app/memory.max", "max\n"),
            ("pod/app/memory.high", "5000\n"),
            ("memory/memory.limit_in_bytes", "700\n"),
            ("memory/job/memory.limit_in_bytes", "9223372036854771712\n"),
        ] {
            std::fs::create_dir_all(mount.join(file).parent().unwrap()).unwrap();
            std::fs::write(mount.join(file), text).unwrap();
        }
        assert_eq!(cgroup_limit(&mount, "0::/pod/app\n"), Some(1000));
        assert_eq!(cgroup_limit(&mount, "4:memory:/job\n0::/pod/app\n"), Some(700));
        assert_eq!(cgroup_limit(&mount, "4:cpu,memory:/hidden/by/the/container\n"), Some(700));
        assert_eq!(cgroup_limit(&mount, "3:cpu:/job\n0::/\n"), None);
        std::fs::remove_dir_all(mount).unwrap();
    }
}
