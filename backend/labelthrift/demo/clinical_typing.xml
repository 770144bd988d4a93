<View>
  <Header size="5" value="Click each marked span, and give it a type."/>
  <Labels name="entities" toName="text">
    <Label value="entity" background="#0072b2"/>
  </Labels>
  <Text name="text" value="$text" granularity="word"/>
  <Choices name="type" toName="text" perRegion="true" required="true" choice="single-radio" showInline="true">
    <Choice value="problem" hint="A disease, symptom, injury or abnormal finding"/>
    <Choice value="treatment" hint="A drug, procedure or device used against a problem"/>
    <Choice value="test" hint="An examination or measurement that looks for a problem"/>
  </Choices>
</View>
