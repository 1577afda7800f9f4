package dev.muster.slurm.conf;

/** Keys, present and past, that Slurm knows and that mean nothing here. */
final class OtherSlurmKeys {
  static final String CLUSTER =
      """
      AccountingStorageBackupHost AccountingStorageEnforce AccountingStorageExternalHost
      AccountingStorageHost AccountingStorageLoc AccountingStorageParameters AccountingStoragePass
      AccountingStoragePort AccountingStorageTRES AccountingStorageType AccountingStorageUser
      AccountingStoreFlags AccountingStoreJobComment AcctGatherEnergyType AcctGatherFilesystemType
      AcctGatherInfinibandType AcctGatherInterconnectType AcctGatherNodeFreq AcctGatherProfileType
      AllowSpecResourcesUsage AuthAltParameters AuthAltTypes AuthInfo AuthType
      BatchStartTimeout BcastExclude BcastParameters BurstBufferParameters
      BurstBufferType CacheGroups CertgenParameters CertgenType CertmgrParameters CertmgrType
      CheckpointType CliFilterParameters CliFilterPlugins CommunicationParameters CompleteWait
      CoreSpecPlugin CpuFreqDef CpuFreqGovernors CredType CryptoType
      DataParserParameters DebugFlags DefaultStorageHost DefaultStorageLoc DefaultStoragePass
      DefaultStoragePort DefaultStorageType DefaultStorageUser
      DependencyParameters DisableRootJobs EioTimeout EnforcePartLimits EpilogMsgTime
      EpilogSlurmctld ExtSensorsFreq ExtSensorsType FairShareDampeningFactor FastSchedule
      FederationParameters FirstJobId GetEnvTimeout GpuFreqDef GroupUpdateForce GroupUpdateTime
      HashPlugin HealthCheckNodeState HttpParserType InteractiveStepOptions JobAcctGatherFrequency
      JobAcctGatherParams JobAcctGatherType JobCheckpointDir JobCompHost JobCompLoc JobCompParams
      JobCompPass JobCompPort JobCompType JobCompUser JobContainerType JobCredentialPrivateKey
      JobCredentialPublicCertificate JobSubmitPlugins KeepAliveTime LaunchParameters
      LaunchType Layouts LogTimeFormat MailDomain MailProg MaxDBDMsgs MaxJobId MaxMemPerCPU
      MaxMemPerNode MCSParameters MCSPlugin MemLimitEnforce MessageTimeout MetricsType MpiDefault
      MpiParams MsgAggregationParams NamespaceType OverTimeLimit PluginDir PlugStackConfig
      PowerParameters PowerPlugin PreemptExemptTime PreemptParameters PrEpParameters PrEpPlugins
      PriorityCalcPeriod PriorityFlags PriorityParameters PrioritySiteFactorParameters
      PrioritySiteFactorPlugin PriorityUsageResetPeriod PriorityWeightAssoc PriorityWeightQOS
      PriorityWeightTRES PrologSlurmctld PropagatePrioProcess PropagateResourceLimits
      PropagateResourceLimitsExcept ReconfigFlags RequeueExit RequeueExitHold ResumeFailProgram
      ResumeRate ResvEpilog ResvOverRun ResvProlog RoutePlugin SallocDefaultCommand SbcastParameters
      SchedulerAuth SchedulerPort SchedulerRootFilter SchedulerTimeSlice ScronParameters
      SelectTypeParameters SlurmctldAddr SlurmctldDebug SlurmctldLogFile SlurmctldParameters
      SlurmctldPidFile SlurmctldPlugstack SlurmctldPrimaryOffProg SlurmctldPrimaryOnProg
      SlurmctldSyslogDebug SlurmdDebug SlurmdLogFile SlurmdParameters SlurmdPidFile
      SlurmdSyslogDebug SlurmdUser SlurmSchedLogFile SlurmSchedLogLevel SlurmUser SrunEpilog
      SrunPortRange SrunProlog SuspendExcParts SuspendExcStates SuspendRate SwitchParameters
      SwitchType TaskEpilog TaskPlugin TaskPluginParam TCPTimeout TLSParameters TLSType
      TmpFS TopologyParam TopologyPlugin TrackWCKey UrlParserType UsePAM VSizeFactor WaitTime
      X11Parameters
      """;

  static final String NODE =
      """
      BcastAddr Comment CoreSpecCount CpuBind CpuSpecList Extra MemSpecLimit Parameters Reason
      RestrictedCoresPerGPU SuspendTime TmpDisk Topology TRESWeights Weight
      """;

  static final String PARTITION =
      """
      AllocNodes AllowGroups AllowQos Alternate CpuBind DenyAccounts
      DenyQos DisableRootJobs ExclusiveTopo ExclusiveUser Hidden LLN MaxCPUsPerNode
      MaxCPUsPerSocket MaxMemPerCPU MaxMemPerNode OverTimeLimit PowerDownOnIdle QOS
      ReqResv ResumeTimeout RootOnly SelectTypeParameters SuspendTime SuspendTimeout Topology
      TRESBillingWeights
      """;

  static final String CGROUP =
      """
      AllowedDevicesFile AllowedKmemSpace AllowedRAMSpace AllowedSwapSpace CgroupAutomount
      CgroupJobIdPaths CgroupMountpoint CgroupPlugin CgroupReleaseAgentDir CgroupSlice
      ConstrainDevices ConstrainKmemSpace ConstrainSwapSpace EnableControllers
      EnableExtraControllers IgnoreSystemd IgnoreSystemdOnFailure MaxKmemPercent MaxRAMPercent
      MaxSwapPercent MemorySwappiness MinKmemSpace MinRAMSpace SignalChildrenProcesses
      SystemdTimeout TaskAffinity
      """;

  private OtherSlurmKeys() {}
}
