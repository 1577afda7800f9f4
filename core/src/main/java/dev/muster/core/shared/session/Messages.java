package dev.muster.core.shared.session;

import dev.muster.api.SchedulerException;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Fields;

/** What a client and the controller say to each other in a session. */
final class Messages {
  static final Codec<SchedulerException> REFUSAL = Codec.fields(Messages::refusal);

  /** A call of one of the {@link Procedures}, whose codec reads the arguments. */
  record Request(long id, int procedure, Payload arguments) {
    /** For one end of one session: see {@link RecentParts}. */
    static Codec<Request> newCodec() {
      Codec<Payload> payload = RecentParts.newCodec();
      return Codec.fields(
          f ->
              new Request(
                  f.int64(Request::id),
                  f.int32(Request::procedure),
                  f.field(payload, Request::arguments)));
    }
  }

  /**
   * One answer to a request.
   *
   * @param place which of the request's answers it is
   * @param body the answer's value if the request succeeded, or else a {@link #REFUSAL}
   */
  record Reply(long id, int place, boolean succeeded, Payload body) {
    static Codec<Reply> newCodec() {
      Codec<Payload> payload = RecentParts.newCodec();
      return Codec.fields(
          f ->
              new Reply(
                  f.int64(Reply::id),
                  f.int32(Reply::place),
                  f.flag(Reply::succeeded),
                  f.field(payload, Reply::body)));
    }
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
