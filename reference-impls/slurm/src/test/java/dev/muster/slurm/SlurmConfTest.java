package dev.muster.slurm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.tuple;

import dev.muster.api.ClusterConfig;
import dev.muster.api.NodeSpec;
import dev.muster.api.spi.HookPoint;
import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SlurmConfTest {
  @TempDir Path directory;

  @Test
  void everySettingHasAKey() throws Exception {
    ClusterConfig config =
        read("""
            ClusterName=c KillWait=1 CoreDumpGrace=2 UnkillableStepTimeout=3
            UnkillableStepAction=none PrologTimeout=4 PrologEpilogTimeout=5 KeepHungHooks=yes
            PrologFlags=DeferBatch,Serial PluginTimeout=6 SlurmdTimeout=7 ReturnToService=1
            TreeWidth=8 RelayTimeout=9ms RetryInterval=10ms JobRequeue=0 MaxBatchRequeue=11
            KillOnBadExit=1 OverlapSteps=true DefMemPerCPU=12 MaxJobCount=13 MaxStepCount=14
            MaxTasksPerNode=15 EndedJobsKept=16 StreamWindow=17k OutputRetention=18min
            HealthCheckInterval=19 HealthCheckTimeout=20 ResumeTimeout=21 SuspendTime=22
            SuspendTimeout=23 SuspendExcNodes=n[1-3]:2,login MinJobAge=24 ArchiveRetention=25
            HealthCheckNodeState=IDLE,CYCLE
            PrivateData=Jobs,partitions,users,cloud
            """)
            .config();
    Map<String, String> changed = new TreeMap<>();
    for (Method setter : ClusterConfig.Builder.class.getMethods()) {
      if (setter.getReturnType() == ClusterConfig.Builder.class
          && !setter.getName().equals("scheduling")) { // SchedulingConfTest does the same for it.
        Method getter = ClusterConfig.class.getMethod(setter.getName());
        assertThat(getter.invoke(config))
            .as(setter.getName())
            .isNotEqualTo(getter.invoke(ClusterConfig.defaults()));
        changed.put(setter.getName(), getter.invoke(config).toString());
      }
    }
    assertThat(changed)
        .containsEntry("privateData", "[JOBS, NODES, USAGE]")
        .containsEntry("prologTimeout", "PT4S")
        .containsEntry("epilogTimeout", "PT5S")
        .containsEntry("relayTimeout", "PT0.009S")
        .containsEntry("prologFlags", "[ALLOC, DEFER_BATCH, SERIAL]")
        .containsEntry("returnToService", "IF_SILENT")
        .containsEntry("suspendExcludedNodes", "n[1-3],login")
        .containsEntry("streamWindow", "17408");
  }

  @Test
  void readsASitesFileAsItWasSaved() throws IOException {
    Files.writeString(
        directory.resolve("lab-nodes.conf"),
        """
        NodeName=DEFAULT Sockets=2 CoresPerSocket=4 \\
            ThreadsPerCore=2 RealMemory=1000 # a comment
        nodename=a[1-2] FEATURES = "ib, fast" Gres=gpu:a100:2
        NodeName=default RealMemory=2000
        NodeName=b Features= CPUs=3
        NodeName=later State=FUTURE
        """);
    SlurmConf conf =
        read(
            """
            \uFEFFclustername=lab\r
            \r
            \tSlurmUser=slurm\r
            authtype=auth/munge\r
            include %c-nodes.conf\r
            Prolog=prolog.d/*\r
            Prolog=/etc/a\\#b\r
            ProctrackType=proctrack/pgid\r
            """);
    assertThat(conf.nodes())
        .extracting(NodeSpec::name, NodeSpec::cpus, n -> n.memoryMb().orElse(0), NodeSpec::features)
        .containsExactly(
            tuple("a1", 16, 1000L, Set.of("ib", "fast")),
            tuple("a2", 16, 1000L, Set.of("ib", "fast")),
            tuple("b", 3, 2000L, Set.of()));
    assertThat(conf.scripts(HookPoint.PROLOG))
        .containsExactly(directory + "/prolog.d/*", "/etc/a#b");
    assertThat(conf.processTracking()).hasValue("pgid");
    assertThat(conf.warnings())
        .containsExactly(
            "these keys have no effect here: AuthType", "nodes not in service are left out: later");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          KilWait=3                   | unknown key "KilWait"; did you mean KillWait?
          NodeNmae=a                  | did you mean NodeName?
          NodeName=a RealMemroy=1     | did you mean RealMemory?
          NodeName=n1                 | n1 is defined twice
          NodeName="a CPUs=2"         | "CPUs=2" is not a node's name
          NodeName=a CPUs=0           | CPUs: "0" is not 1 or more
          NodeName=a Features="x      | a " is not closed
          KillWait=soon               | KillWait: "soon" is not a time
          PrologFlags=Contain,NoHold  | exclude each other
          KillWait 30                 | is not Key=Value
          Include slurm.conf          | slurm.conf includes itself
          Include nowhere             | cannot read nowhere: no such file
          PartitionName=p Nodes=x     | no NodeName line defines x
          PartitionName=p MaxTime=x   | MaxTime: "x" is not a time
          NodeName=a Gres=gpu:a:b     | Gres: "b" is not a whole number
          NodeName=a Gres=gpu,gpu:a   | overlap
          PreemptMode=kill            | unknown value "PreemptMode=kill"
          PrologFlags=Allok           | did you mean Alloc?
          PartitionName=p MaxTime=0   | is not a time in which a job can run
          SuspendExcParts=p           | there is no partition p
          NodeName=a MemSpecLimit=1   | must be less than RealMemory
          NodeName=a CoreSpecCount=1  | leaves no CPU for jobs
          NodeName=all                | ALL stands for every node
          RequeueExit=9-1             | is not a number or a rising range
          SchedulerType=sched/wiki    | is not sched/backfill or sched/builtin
          UserName=a GrpTRES=mem=1G   | is not cpu=N or gres/NAME[:TYPE]=N
          AccountName=a,a             | a is defined twice
          AccountName=a MaxJobs=1     | unknown key "MaxJobs"
          """)
  void anErrorNamesTheFileTheLineAndTheCause(String line, String cause) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> read("NodeName=n1\n" + line))
        .withMessageStartingWith(directory + "/slurm.conf:2: ")
        .withMessageContaining(cause);
  }

  private SlurmConf read(String text) throws IOException {
    return SlurmConf.read(Files.writeString(directory.resolve("slurm.conf"), text));
  }
}
