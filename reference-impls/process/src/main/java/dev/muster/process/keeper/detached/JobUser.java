package dev.muster.process.keeper.detached;

import dev.muster.process.launch.Command;
import dev.muster.process.linux.Account;
import dev.muster.process.procfs.ProcEnvironment;
import dev.muster.process.procfs.ProcFiles;
import java.util.List;
import java.util.stream.Stream;

/**
 * Whom a keeper runs as.
 *
 * @param groupIds the primary group and then all groups; none if it stays the agent's user
 * @param environment the {@code NAME=value} entries that its tasks can inherit
 * @param directory where its tasks start, and their relative working directories
 */
public record JobUser(int uid, List<Integer> groupIds, List<String> environment, String directory) {
  static JobUser agents() {
    return new JobUser(
        ProcFiles.ownUid(), List.of(), ProcEnvironment.own(), System.getProperty("user.dir"));
  }

  /** Another user, who gets nothing of root's. */
  static JobUser of(Account account) {
    return new JobUser(
        account.uid(),
        Stream.concat(Stream.of(account.gid()), account.groups().stream()).toList(),
        List.of(
            "HOME=" + account.home(),
            "LOGNAME=" + account.name(),
            "PATH=" + Command.DEFAULT_PATH,
            "SHELL=" + account.shell(),
            "USER=" + account.name()),
        "/");
  }
}
