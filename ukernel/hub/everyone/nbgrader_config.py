import os

from ukernel.hub import COURSE_ID

c = get_config()
c.CourseDirectory.course_id = COURSE_ID
c.Exchange.root = os.environ["UKERNEL_EXCHANGE"]
c.ExchangeFactory.collect = "ukernel.hub.exchange.CheckedCollect"
