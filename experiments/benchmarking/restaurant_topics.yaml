# Four topics with four model-written examples each, as an owner might begin.
topics:
  - name: Food
    examples: [The food was delicious., The dishes were bland., We loved the pasta., My steak was overcooked.]
  - name: Service
    examples: [The service was excellent., Our waiter was rude., The staff were attentive., We waited an hour to be served.]
  - name: Ambiance
    examples: [The atmosphere was lovely., The decor is dated., A beautiful and cosy room., The ambiance was poor.]
  - name: Noise
    examples: [It was far too loud., Nice and quiet., We could not hear each other., The noise level was fine.]
