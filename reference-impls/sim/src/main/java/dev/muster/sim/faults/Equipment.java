package dev.muster.sim.faults;

/**
 * Which of the optional plugins a run's cluster has, and whether it has scheduling rules.
 *
 * @param epilog without one, a job on one node sends its result and its release as one
 */
record Equipment(
    boolean epilog,
    boolean healthCheck,
    boolean rebootHook,
    boolean features,
    boolean power,
    boolean controllerStore,
    boolean agentStores,
    boolean scheduling) {
  static Equipment pick(Dice dice, double shareWithStores) {
    boolean features = dice.chance(0.5);
    return new Equipment(
        dice.chance(0.6),
        dice.chance(0.6),
        features || dice.chance(0.9),
        features,
        dice.chance(0.5),
        dice.chance(shareWithStores),
        dice.chance(shareWithStores),
        dice.chance(0.5));
  }
}
