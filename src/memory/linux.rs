//! The limits that Linux sets on one process: its control groups, and `ulimit`.

use std::fs;
use std::path::Path;

/// The least memory limit of this process's control group and of those above it.
pub(super) fn cgroup_limit() -> Option<u64> {
    least_limit(&fs::read_to_string("/proc/self/cgroup").ok()?, Path::new("/sys/fs/cgroup"))
}

/// `groups` has a line `number:controllers:path` for each hierarchy; version 2 names no
/// controllers.
fn least_limit(groups: &str, root: &Path) -> Option<u64> {
    let limit = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (mount, file) = match controllers {
            "" => (root.to_owned(), "memory.max"),
            "memory" => (root.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let read = |group: &Path| fs::read_to_string(mount.join(group).join(file)).ok();
        Path::new(group).ancestors().filter_map(|group| read(group)?.trim().parse().ok()).min()
    };
    groups.lines().filter_map(limit).min()
}

/// What `ulimit -v` and `ulimit -d` still let this process allocate, if either is set.
pub(super) fn address_space_left() -> Option<u64> {
    let left = |(resource, usage)| {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: the call only writes to `limit`, which outlives it.
        unsafe { libc::getrlimit(resource, &mut limit) };
        let bytes = u64::try_from(u128::from(limit.rlim_cur)).ok()?;
        (limit.rlim_cur != libc::RLIM_INFINITY).then(|| bytes.saturating_sub(in_use(usage)))
    };
    [(libc::RLIMIT_AS, "VmSize:"), (libc::RLIMIT_DATA, "VmData:")]
        .into_iter()
        .filter_map(left)
        .min()
}

/// The memory that this process holds, and that the system cannot drop and read again from a file.
pub(super) fn resident() -> u64 {
    in_use("RssAnon:")
}

fn in_use(field: &str) -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kibibytes =
        |line: &str| line.strip_prefix(field)?.trim_end_matches("kB").trim().parse().ok();
    1024 * status.lines().find_map(kibibytes).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_limit_above_a_nested_group_counts() -> std::io::Result<()> {
        let root = tempfile::tempdir()?;
        for (file, limit) in [
            ("slurm/job/step/memory.max", "max\n"),
            ("slurm/job/memory.max", "4000\n"),
            ("slurm/memory.max", "9000\n"),
            ("other/memory.max", "1\n"),
            ("memory/job/memory.limit_in_bytes", "700\n"),
        ] {
            let file = root.path().join(file);
            fs::create_dir_all(file.parent().unwrap())?;
            fs::write(file, limit)?;
        }
        assert_eq!(least_limit("0::/slurm/job/step\n", root.path()), Some(4000));
        assert_eq!(least_limit("5:cpu:/other\n4:memory:/job/step\n0::/\n", root.path()), Some(700));
        assert_eq!(least_limit("0::/\n", root.path()), None);
        Ok(())
    }
}
