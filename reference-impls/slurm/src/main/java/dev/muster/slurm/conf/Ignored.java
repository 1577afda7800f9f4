package dev.muster.slurm.conf;

import dev.muster.slurm.conf.ConfLines.Pair;
import dev.muster.slurm.text.Units;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** What a configuration asks for in vain. What a user would notice gets a warning of its own. */
final class Ignored {
  /** With one of these values, a key asks for nothing. */
  private static final Set<String> NEUTRAL =
      Set.of("", "0", "no", "false", "all", "none", "unlimited", "infinite");

  private static final Map<String, String> CONSEQUENCES =
      new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

  static {
    leadsTo(
        "the program is not run",
        "TaskEpilog PrologSlurmctld EpilogSlurmctld SrunProlog SrunEpilog ResvProlog ResvEpilog ResumeFailProgram");
    leadsTo(
        "jobs are neither checked nor changed by these plugins",
        "JobSubmitPlugins CliFilterPlugins PlugStackConfig");
    leadsTo(
        "it keeps nobody out",
        "AllowGroups AllowQos AllocNodes DenyAccounts DenyQos DisableRootJobs ReqResv RootOnly");
    leadsTo(
        "the limit is not enforced",
        "MaxMemPerCPU MaxMemPerNode MaxCPUsPerNode MaxCPUsPerSocket QOS");
    leadsTo(
        "only this file's AccountName and UserName lines set limits", "AccountingStorageEnforce");

    leadsTo("jobs of several users may share a node", "ExclusiveUser");
    leadsTo("jobs may take all that the node has", "CoreSpecCount CpuSpecList MemSpecLimit");
    leadsTo("jobs end at their time limit", "OverTimeLimit");
    leadsTo("no exit status requeues a job", "RequeueExit RequeueExitHold");
    leadsTo("a step waits for all its tasks", "WaitTime");
    leadsTo("jobs share the node's /tmp", "JobContainerType NamespaceType");
    leadsTo("a job can open GPUs that it was not given", "ConstrainDevices");
    leadsTo("srun launches no MPI library", "MpiDefault");
  }

  private final Set<String> harmless = new LinkedHashSet<>();
  private final Set<String> notable = new LinkedHashSet<>();

  void add(String name) {
    harmless.add(name);
  }

  /** Notes a pair under its key's proper spelling. */
  void add(String name, Pair pair) {
    String consequence = CONSEQUENCES.get(name);
    String value = Units.plain(pair.value());
    boolean neutral = name.equals("OverTimeLimit") ? value.equals("0") : NEUTRAL.contains(value);
    if (consequence == null || neutral || value.endsWith("/none")) {
      add(name);
    } else {
      unsupported(name, consequence);
    }
  }

  void unsupported(String what, String consequence) {
    warn(what + " is not supported: " + consequence);
  }

  void warn(String warning) {
    notable.add(warning);
  }

  List<String> warnings() {
    List<String> warnings = new ArrayList<>(notable);
    if (!harmless.isEmpty()) {
      warnings.add("these keys have no effect here: " + String.join(", ", harmless));
    }
    return warnings;
  }

  private static void leadsTo(String consequence, String keys) {
    List.of(keys.split(" ", -1)).forEach(key -> CONSEQUENCES.put(key, consequence));
  }
}
