package dev.muster.core.controller.step;

import dev.muster.api.StepId;
import dev.muster.api.StepInfo;
import dev.muster.api.StepState;
import dev.muster.core.controller.count.MemoryBudget;
import dev.muster.core.controller.count.PartPool;
import dev.muster.core.controller.count.StateCounts;
import dev.muster.core.controller.node.Fleet;
import dev.muster.core.controller.node.Share;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.protocol.JobOutline;
import dev.muster.core.shared.tree.NodeSet;
import java.time.Instant;
import java.util.List;

/** The attempt that steps run in, as they see it. */
public interface StepHost {
  Machine machine();

  Fleet fleet();

  Journal journal();

  MemoryBudget memory();

  PartPool parts();

  LaunchSpecs launchSpecs();

  JobOutline outline();

  /** By rank. */
  List<Share> shares();

  NodeSet nodes();

  /** Nanoseconds until the job's time limit; 0 if it has none, or is not running yet. */
  long timeLeft();

  /** The date and time, never before any that the attempt has recorded, whatever the clock does. */
  Instant stamp();

  /** The cause for a step that starts on these hosts. */
  String launchedOn(String hostList);

  StateCounts<StepState> stepCounts();

  /** Records a step's transition. */
  void entered(StepId step, StepState state, String cause);

  void stepEnded(StepInfo step);
}
