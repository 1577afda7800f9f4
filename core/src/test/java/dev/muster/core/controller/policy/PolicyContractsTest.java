package dev.muster.core.controller.policy;

import dev.muster.api.spi.Policy;
import dev.muster.testkit.PolicyContract;
import org.junit.jupiter.api.Nested;

class PolicyContractsTest {
  @Nested
  class Fcfs extends PolicyContract {
    @Override
    protected Policy newPolicy() {
      return ByPriority.FCFS;
    }
  }

  @Nested
  class Easy extends PolicyContract {
    @Override
    protected Policy newPolicy() {
      return ByPriority.EASY;
    }
  }

  @Nested
  class SmithsRule extends PolicyContract {
    @Override
    protected Policy newPolicy() {
      return new Responsive();
    }
  }
}
