package dev.muster.core.shared.session;

import dev.muster.api.SchedulerException;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Fields;

/** What a client and the controller say to each other in a session. */
@SuppressWarnings("ArrayRecordComponent") // They are never compared, and never changed.
final class Messages {
  static final Codec<SchedulerException> REFUSAL = Codec.fields(Messages::refusal);

  /** A call of one of the {@link Procedures}, whose codec reads the arguments. */
  record Request(long id, int procedure, byte[] arguments) {
    static final Codec<Request> CODEC =
        Codec.fields(
            f ->
                new Request(
                    f.int64(Request::id),
                    f.int32(Request::procedure),
                    f.field(Codec.BYTES, Request::arguments)));
  }

  /**
   * One answer to a request.
   *
   * @param place which of the request's answers it is
   * @param body the answer's value if the request succeeded, or else a {@link #REFUSAL}
   */
  record Reply(long id, int place, boolean succeeded, byte[] body) {
    static final Codec<Reply> CODEC =
        Codec.fields(
            f ->
                new Reply(
                    f.int64(Reply::id),
                    f.int32(Reply::place),
                    f.flag(Reply::succeeded),
                    f.field(Codec.REST, Reply::body)));
  }

  private static final Codec<SchedulerException.Code> CODE =
      Codec.of(SchedulerException.Code.class, SchedulerException.Code.UNRECOGNIZED);

  private Messages() {}

  private static SchedulerException refusal(Fields<SchedulerException> f) {
    SchedulerException.Code code = f.field(CODE, SchedulerException::code);
    String message = f.text(refusal -> String.valueOf(refusal.getMessage()));
    return f.make(() -> new SchedulerException(code, message));
  }
}
